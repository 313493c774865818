//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestTheTablesAndTransactionsOfAKilledRunAreNamed(t *testing.T) {
	t.Parallel()
	at := servicestest.Start(t, servers.Spec{Service: "postgres", Runtime: servers.Native}).Nodes()[0].Endpoint()
	conn, err := postgres.Connect(t.Context(), at)
	must(t, err)
	defer conn.Close()
	ask := func(sql string) string {
		rows, err := conn.Run(t.Context(), sql)
		must(t, err)
		return rows.Value()
	}
	ask("CREATE TABLE mine (n int)")
	ask("BEGIN; INSERT INTO mine VALUES (1); PREPARE TRANSACTION 'mine'")
	const inDoubt = "SELECT count(*) FROM pg_prepared_xacts WHERE gid <> 'mine' AND prepared < now() - interval '1s'"

	here, elsewhere := newMachine(t, at.URL.String()), newMachine(t, at.URL.String())
	kill := here.begin(t, "run", `broker: postgres
duration: 5m
queue: {type: transactional}
producers: {rate: 5}
consumers: {count: 1, batch: 1}
effects: {commit: two-phase, databases: 1}
nemesis: {gap: 100ms, faults: [{kind: crash, on: ack-reply, for: 2m}]}`, func() bool { return ask(inDoubt) != "0" })
	if named := here.removals(t, "postgres") + elsewhere.removals(t, "postgres"); named != "" {
		t.Errorf("a live run's tables are named: %s", named)
	}
	kill()
	named := here.removals(t, "postgres")
	password, _ := at.URL.User.Password()
	if strings.Count(named, "DROP TABLE") != 2 || strings.Count(named, "ROLLBACK PREPARED") != 1 || strings.Contains(named, password) {
		t.Fatalf("it names %q", named)
	}

	// Another machine goes by the marks, which are made to have run out.
	ask("UPDATE pg_description SET description = '" + adapters.MarkKey + " 2001-01-01T00:00:00Z' WHERE starts_with(description, '" + adapters.MarkKey + "')")
	if got := elsewhere.removals(t, "postgres"); got != named {
		t.Errorf("another machine names %q, want %q", got, named)
	}

	launcher, err := exec.LookPath("postgres")
	must(t, err)
	launcher, err = filepath.EvalSymlinks(launcher)
	must(t, err)
	shell := exec.Command("sh", "-ec", named)
	shell.Env = []string{"PATH=" + filepath.Dir(launcher) + ":" + os.Getenv("PATH"), "PGUSER=" + at.URL.User.Username(), "PGPASSWORD=" + password}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", named, err, output)
	}
	const all = "SELECT string_agg(n, ' ') FROM (SELECT gid FROM pg_prepared_xacts UNION ALL SELECT tablename FROM pg_tables WHERE schemaname = 'public') s (n)"
	if left := ask(all); left != "mine mine" {
		t.Errorf("the server still has %q", left)
	}
}

func TestWhatKilledRunsLeaveOnRabbitMQExpiresOrIsNamed(t *testing.T) {
	t.Parallel()
	endpoint := servicestest.Start(t, servers.Spec{Service: "rabbitmq", Runtime: servers.Native}).Nodes()[0].Endpoint().URL.String()
	conn, err := amqp.Dial(endpoint)
	must(t, err)
	defer conn.Close()
	// Each request gets a channel, since a refusal closes it.
	channel := func() *amqp.Channel {
		c, err := conn.Channel()
		must(t, err)
		return c
	}
	exists := func(queue string) bool {
		c := channel()
		defer c.Close()
		_, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err == nil
	}

	here := newMachine(t, endpoint)
	here.begin(t, "verify", "broker: rabbitmq\ncommand: [sleep, '600']\nqueue: {name: \"it's mine\"}", func() bool { return exists("it's mine") })()
	// A consumer's plain declaration must still be taken.
	_, err = channel().QueueDeclare("it's mine", true, false, false, false, nil)
	must(t, err)
	var name string
	here.begin(t, "run", "broker: rabbitmq\nduration: 5m\nproducers: {rate: 5}\nqueue: {fanout: [a, b], dead_letters: true}", func() bool {
		claims, _ := filepath.Glob(filepath.Join(here.home, "oncecheck", "claims", "*"))
		for _, claim := range claims {
			text, _ := os.ReadFile(claim)
			if _, rest, found := strings.Cut(string(text), `"exchange","name":"`); found {
				name, _, _ = strings.Cut(rest, `"`)
			}
		}
		c := channel()
		defer c.Close()
		state, _ := c.QueueDeclarePassive(name+"-2-b", true, false, false, false, nil)
		return state.Consumers > 0
	})()

	named := here.removals(t, "rabbitmq")
	queues := []string{name + "-1-a", name + "-1-a-dead", name + "-2-b", name + "-2-b-dead"}
	for _, want := range append([]string{`/ 'it'\''s mine'`, "delete exchange --name " + name}, queues...) {
		if !strings.Contains(named+";", want+";") {
			t.Errorf("%q lacks %q", named, want)
		}
	}
	// The refusal of another expiry tells the queue's own. Removing them stands in for the day's wait.
	for _, queue := range queues {
		args := amqp.Table{"x-expires": 1}
		if !strings.HasSuffix(queue, "-dead") {
			args["x-dead-letter-exchange"], args["x-dead-letter-routing-key"] = "", queue+"-dead"
		}
		if _, err := channel().QueueDeclare(queue, true, false, false, false, args); err == nil || !strings.Contains(err.Error(), "'86700000'") {
			t.Errorf("declaring %s gives %v", queue, err)
		}
		_, err := channel().QueueDelete(queue, false, false, false)
		must(t, err)
	}
	if named = here.removals(t, "rabbitmq"); strings.Contains(named, name) || !exists("it's mine") {
		t.Errorf("once the run's queues have gone, it names %q", named)
	}
}
