package queue_test

import (
	"strings"
	"testing"
)

func TestGroupLocks(t *testing.T) {
	const (
		sent  = "1-2 p send 1 group=g; 3-4 p send 2 group=g; "
		held  = sent + "10 c1 deliver 1; 500 c1 process 1; 500-501 c1 ack 1; "
		three = sent + "5-6 p send 3 group=g; 10 c1 deliver 1; 10 c1 deliver 2; 11-12 c1 release 1; 500 c1 process 2; 500-501 c1 ack 2; 20 c2 take 1; "
		waits = sent + "10 c1 deliver 1 count=1; 500 c1 process 1; 500-501 c1 ack 1; 20 c2 take 2 since=5"
	)
	fifo := but(strict, func(c *contract) { c.GroupLock = true })
	sessions := but(fifo, func(c *contract) { c.LeaseEndsOnDisconnect = true })
	checkExamples(t, []example{
		{"handed to another", fifo, held + "20 c2 take 2", "fail broken-group-lock"},
		{"not promised", strict, held + "20 c2 take 2", "pass"},
		{"another group", fifo, "1-2 p send 1 group=g; 3-4 p send 2 group=h; 10 c1 deliver 1; 20 c2 take 2; 500 c1 process 1", "pass"},
		{"in the same batch", fifo, held + "10 c1 take 2", "pass"},
		{"in a later receive of the holder", fifo, held + "20 c1 take 2", "fail broken-group-lock"},
		{"to the holder of a session", sessions, held + "20 c1 take 2", "pass"},
		{"to another, in a session", sessions, held + "20 c2 take 2", "fail broken-group-lock"},
		{"after a fault on the session's holder", sessions, held + "15-16 c1 fault cut; 20 c2 take 2", "pass"},
		{"as the ack begins", fifo, held + "500 c2 take 2", "pass"},
		{"after an ack that went unanswered", fifo, sent + "10 c1 deliver 1; 11 c1 process 1; 11 c1 ack 1; 20 c2 take 2", "pass"},
		{"after the lease", fifo, sent + "10 c1 deliver 1; 2100 c2 take 2; 2200 c1 process 1", "pass"},
		{"after a restart", fifo, held + "12-13 * fault kill; 20 c2 take 2", "pass"},
		{"the first comes back alone", fifo, three + "600 c2 take 3", "pass returned"},
		{"the first comes back with a later one", fifo, three + "20 c2 take 3", "fail broken-group-lock returned"},
		{"to a long poll", fifo, waits, "fail broken-group-lock"},
		{"a long poll may have come first", fifo, strings.Replace(waits, "count=1", "count=2", 1), "pass"},
		{"sends that overlap", fifo, strings.Replace(held, "1-2", "1-3", 1) + "20 c2 take 2", "pass"},
		{"a copy may lie behind", fifo, "0-1 p send 1 group=g unknown; " + held + "20 c2 take 2", "pass"},
	})
}
