//go:build integration

package verify_test

import (
	"os"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/internal/verify"
)

// standInForEmulator returns the line of a file that has the run start the stand-in.
func standInForEmulator(t *testing.T) string {
	t.Helper()
	standIn := servicestest.Image(t, "servicebus")
	if !strings.HasPrefix(standIn, "oncecheck-test/") {
		t.Fatalf("%s is not the stand-in, and a test must accept no licence for another image", standIn)
	}
	t.Setenv("ONCECHECK_SERVICEBUS_SQL_IMAGE", standIn)
	t.Setenv("ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA", "Y")
	t.Setenv("ONCECHECK_ACCEPT_SQL_SERVER_EULA", "Y")
	return "server: {image: '" + standIn + "'}\n"
}

func TestDockerEmulatorServesEveryCase(t *testing.T) {
	server := standInForEmulator(t)
	type row struct {
		habits, file, cases, want string
		starts                    int
	}
	sideBySide(t, 4, map[string]row{
		"correct":  {"", byID, "twin kill@before-ack", "pass", 1},
		"sessions": {"sessions", byID + sessions, "twin kill@before-ack", "pass", 1},
		"broken":   {"", everyCopy, "twin kill@before-ack", repeated, 1},
		// A longer lock takes another Config.json.
		"slow": {"slow", byID, "twin", "pass", 2},
	}, func(t *testing.T, r row) {
		v := execute(t, onServiceBus(t, r.habits, server+r.file), verify.Options{Cases: strings.Fields(r.cases)})
		expect(t, v, r.want)
		log, err := os.ReadFile(v.Folder.Path("emulator-sql.log"))
		if starts := strings.Count(string(log), "the emulator has logged in"); err != nil || starts != r.starts {
			t.Errorf("the emulator started %d times, want %d: %v", starts, r.starts, err)
		}
	})
}

func sweepWhole(t *testing.T, server string, where func(*testing.T) verify.Options) {
	t.Helper()
	type row struct {
		habits, file string
		want         checkers.Verdict
	}
	sideBySide(t, 3, map[string]row{
		"correct":  {"", byID, checkers.Pass},
		"sessions": {"sessions", byID + sessions, checkers.Pass},
		"broken":   {"", everyCopy, checkers.Fail},
	}, func(t *testing.T, r row) {
		v := execute(t, onServiceBus(t, r.habits, server+r.file), where(t))
		if t.Log(len(v.Sweep.Cases), "cases"); v.Verdict != r.want || v.Sweep.Count(sweep.Undecided) > 0 {
			t.Error(v.Text())
		}
	})
}

func TestNightlyWholeSweepsOnAnEmulatorOfTheUsers(t *testing.T) {
	sweepWhole(t, "", func(t *testing.T) verify.Options {
		return atEndpoint(servicestest.MockServiceBus(t, simulator.Options{}, servicebusapi.AsEmulator()).Endpoint)
	})
}

func TestNightlyDockerWholeSweepsOnTheEmulator(t *testing.T) {
	sweepWhole(t, standInForEmulator(t), func(*testing.T) verify.Options { return verify.Options{} })
}
