package process

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestOnlyOurOwnDeadRunsAreAbandoned(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.run=^$")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for tag, want := range map[string]bool{
		fmt.Sprintf("%s-%d-x", pidScope(), ended.Process.Pid): true,
		fmt.Sprintf("elsewhere-%d-x", ended.Process.Pid):      false,
		NewOwnerTag():       false,
		pidScope() + "-x-x": false,
		"":                  false,
	} {
		if Abandoned(tag) != want {
			t.Errorf("Abandoned(%q) = %t", tag, !want)
		}
	}
}
