//go:build integration && unix

package main

import (
	"os/exec"
	"testing"
)

func TestDockerContextIsFollowedUnlessAHostIsSet(t *testing.T) {
	config, inContext, inVariable := t.TempDir(), mockEngine(t, "x86_64"), mockEngine(t, "x86_64")
	for _, args := range [][]string{{"create", "colima", "--docker", "host=" + inContext}, {"use", "colima"}} {
		docker := exec.Command("docker", append([]string{"context"}, args...)...)
		docker.Env = []string{"DOCKER_CONFIG=" + config}
		if output, err := docker.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	for variable, want := range map[string]string{"": inContext, inVariable: inVariable} {
		if got := survey(t, "DOCKER_CONFIG="+config, "DOCKER_HOST="+variable)["localstack"]; got.Detail != "engine at "+want {
			t.Errorf("with DOCKER_HOST=%s: got %+v", variable, got)
		}
	}
}
