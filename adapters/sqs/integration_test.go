//go:build integration

package sqs_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
)

func TestConformanceOnFauxqs(t *testing.T) {
	adaptertest.Run(t, sqs.Adapter{}, start(t, servers.Native, "fauxqs"), queues...)
}

func TestConformanceOnMoto(t *testing.T) {
	adaptertest.Suite{
		Adapter:  sqs.Adapter{},
		Endpoint: start(t, servers.Native, "moto"),
		Deviations: []adaptertest.Deviation{{
			Check: "resend-after-ack", Symptom: "unexpected delivery",
			Reason: "moto forgets a deduplication id when its message is deleted",
		}},
	}.Run(t, queues...)
}

func TestNightlyConformanceInDocker(t *testing.T) {
	adaptertest.Run(t, sqs.Adapter{}, start(t, servers.Docker, ""), queues...)
}
