package queue_test

import (
	"testing"
	"time"
)

// held is a message that c1 has processed, under a lease that began at 99 ms or later.
const held = sent + "100 c1 deliver 1 id=1; 101 c1 process 1; "

func TestTimedLeases(t *testing.T) {
	finalOnly := under(contract{Lease: 2 * time.Second, FinalAck: true})
	unconfirmed := under(contract{Lease: 2 * time.Second, FinalAck: true, ExclusiveLease: true, UnconfirmedAcks: true})
	checkExamples(t, []example{
		{"expired", strict, held + "2200 c2 take 1", "pass lease-expired"},
		{"within the tolerance", strict, held + "2092 c2 take 1", "pass lease-expired"},
		{"beyond the tolerance", strict, held + "2091 c2 take 1", "fail early-redelivery"},
		{"counted from the receive", strict, sent + "5-1900 c1 receive; 1900 c1 deliver 1 since=0; 2010 c2 take 1", "pass lease-expired"},
		{"ack lost", strict, held + "110-600 c1 ack 1 unknown; 105-900 c1 fault partition; 2200 c2 take 1", "pass ack-lost"},
		{"ack never ends", strict, held + "110 c1 ack 1; 2200 c2 take 1", "pass ack-lost"},
		{"ack refused", strict, held + "110-111 c1 ack 1 fail; 2200 c2 take 1", "pass ack-lost"},
		{"ack not confirmed", unconfirmed, held + "110-111 c1 ack 1; 2200 c2 take 1", "pass ack-lost"},
		{"ack begun too late", strict, held + "2300-2301 c1 ack 1 fail; 2400 c2 take 1", "pass lease-expired"},
		{"ack answered too late", strict, held + "110-2150 c1 ack 1; 2200 c2 take 1", "pass lease-expired"},
		{"early after a lost ack", strict, held + "110-120 c1 ack 1 unknown; 130 c2 take 1", "fail early-redelivery"},
		{"early under a slow handler", strict, held + "300 c2 take 1; 400-401 c1 ack 1", "fail early-redelivery"},
		{"early to the same consumer", strict, held + "105 c1 take 1", "fail early-redelivery"},
		{"early after a crash", strict, held + "102 c1 disconnect error=crash; 105 c2 take 1", "fail early-redelivery"},
		{"concurrent", strict, held + "105 c2 take 1; 110-111 c1 ack 1", "fail concurrent-leases"},
		{"concurrent with a quick ack", strict, sent + "100 c1 take 1; 105 c2 take 1 since=50", "fail concurrent-leases"},
		{"three at once", strict, held + "105 c2 deliver 1; 106 c3 deliver 1", "fail concurrent-leases*2"},
		{"after a confirmed ack", strict, held + "110-111 c1 ack 1; 2200 c2 take 1", "fail after-confirmed-ack"},
		{"after an ack that was retried", strict, held + "110-111 c1 ack 1 unknown; 112-113 c1 ack 1; 2200 c2 take 1", "fail after-confirmed-ack"},
		{"long poll across a confirmed ack", strict, held + "110-111 c1 ack 1; 2200 c2 take 1 since=111", "fail despite-confirmed-ack"},
		{"that needs both promises", finalOnly, held + "110-111 c1 ack 1; 2200 c2 take 1 since=111", "pass despite-confirmed-ack"},
		{"slow reply seen second", strict, sent + "2200 c2 take 1; 2300 c1 deliver 1 since=100; 50-2290 c1 fault partition", "pass lease-expired"},
		{"slow reply seen first", strict, sent + "2190 c1 deliver 1 since=100; 2200 c2 take 1", "pass lease-expired"},
		{"extended", strict, held + "1000-1001 c1 extend 1; 2200 c2 take 1", "fail early-redelivery"},
		{"extension ran out", strict, held + "1000-1500 c1 extend 1; 3000 c2 take 1", "pass lease-expired"},
		{"extension unknown", strict, held + "1000-1001 c1 extend 1 unknown; 2200 c2 take 1", "pass lease-expired"},
		{"extensions overlap", strict, held + "200-1100 c1 extend 1 id=1; 1000-1200 c1 extend 1 id=1 fail; 2200 c2 take 1", "pass lease-expired"},
		{"releases overlap", strict, held + "110-130 c1 release 1 id=1; 115-120 c1 release 1 id=1 fail; 140 c2 take 1", "pass returned"},
		{"extension too late", strict, held + "1000-2150 c1 extend 1; 2200 c2 take 1", "pass lease-expired"},
		{"released", strict, held + "110-120 c1 release 1; 110 c2 take 1", "pass returned"},
		{"release unknown", strict, held + "110-120 c1 release 1 unknown; 130 c2 take 1", "pass returned"},
		{"release refused", strict, held + "110-120 c1 release 1 fail; 500 c2 take 1", "fail early-redelivery"},
		{"stale release lands late", strict, held + "110-120 c1 release 1 unknown; 2200 c2 deliver 1; 2210 c3 take 1", "pass returned*2"},
		{"stale release is honoured", strict, held + "2200 c2 deliver 1; 2205-2206 c1 release 1; 2210 c3 take 1", "pass lease-expired returned"},
		{"a release is spent", strict, held + "110-120 c1 release 1; 200 c2 deliver 1; 210 c3 take 1", "fail concurrent-leases returned"},
		{"ack ends after the next delivery", strict, held + "110-2300 c1 ack 1; 2200 c1 deliver 1; 4300 c2 take 1", "pass lease-expired*2"},
	})
}

func TestLeasesThatEndWithAConnection(t *testing.T) {
	const again = "; 105 c2 take 1 copy=1"
	const locked = sent + "100 c1 deliver 1 copy=1; "
	checkExamples(t, []example{
		{"closed", subscribing, held + "103 c1 disconnect" + again, "pass connection-ended"},
		{"closed later", subscribing, held + "500 c1 disconnect" + again, "fail concurrent-leases"},
		{"found dead later", subscribing, held + "500 c1 disconnect error=reset" + again, "pass connection-ended"},
		{"replaced without a word", subscribing, held + "500-501 c1 connect" + again, "pass connection-ended"},
		{"alive in between", subscribing, held + "200-201 p send 2; 300 c1 take 2; 500 c1 disconnect error=reset" + again, "fail concurrent-leases"},
		{"another connection failed", subscribing, held + "500 c1 disconnect; 600-601 c1 connect; 700 c1 disconnect error=reset" + again, "fail concurrent-leases"},
		{"cut off before it was found dead", subscribing, held + "no end" + again, "inconclusive connection-ended"},
		{"fault on the client", subscribing, held + "102-900 c1 fault cut" + again, "pass connection-ended"},
		{"fault on another client", subscribing, held + "102-900 c2 fault cut" + again, "fail concurrent-leases"},
		{"fault that comes later", subscribing, held + "200-900 c1 fault cut" + again, "fail concurrent-leases"},
		{"after a fault on the server", subscribing, held + "10-20 * fault split" + again, "pass connection-ended"},
		{"fault before the connection", subscribing, held + "10-20 * fault split; 30-31 c1 connect" + again, "fail concurrent-leases"},
		{"ack swallowed", subscribing, held + "102-102 c1 ack 1; 101-104 c1 fault black-hole; 104 c1 disconnect error=EOF" + again, "pass ack-lost"},
		{"no reason", subscribing, held + "102-102 c1 ack 1" + again, "fail unexplained-duplicate"},
		{"confirmed before the connection failed", locking, locked + "101-102 c1 ack 1; 103 c1 disconnect error=EOF" + again, "fail after-confirmed-ack"},
		{"answered during a fault", locking, locked + "101-102 c1 ack 1; 50-103 * fault kill" + again, "pass connection-ended"},
		{"a timer ignores the connection", strict, held + "103 c1 disconnect" + again, "fail early-redelivery"},
		{"auto-ack", autoAcking, held + again, "pass unexplained-duplicate"},
		{"auto-ack under a fault", autoAcking, held + "100-102 * fault kill" + again, "pass auto-ack-interrupted"},
		{"no contract", under(contract{}), held + again, "pass unexplained-duplicate"},
		{"no contract, ack lost", under(contract{}), held + "102-103 c1 ack 1 unknown" + again, "pass ack-lost"},
	})
}

func TestResends(t *testing.T) {
	const resent = "1-2 p send 1 unknown; 3-4 p send 1; "
	const both = "10 c1 take 1 attempt=1; 20 c2 take 1 attempt=2"
	exclusive := under(contract{Lease: 2 * time.Second, ExclusiveLease: true, FinalAck: true})
	deduplicating := but(locking, func(c *contract) { c.DeduplicationWindow = 10 * time.Second })
	transient := but(strict, func(c *contract) { c.Transient = true })
	checkExamples(t, []example{
		{"forgotten in a restart", transient, resent + both + "; 2-3 * fault restart", "pass producer-resend"},
		{"two attempts", exclusive, resent + both, "pass producer-resend"},
		{"not deduplicated", strict, resent + both, "fail not-deduplicated"},
		{"beyond the window", strict, "1-2 p send 1 unknown; 11000-11001 p send 1; 10 c take 1 attempt=1; 12000 c take 1 attempt=2", "pass producer-resend"},
		{"the unknown one may have landed late", strict, resent + "10 c take 1 attempt=2; 12000 c take 1 attempt=1", "pass producer-resend"},
		{"the acknowledged one landed in time", strict, resent + "10 c take 1 attempt=1; 12000 c take 1 attempt=2", "fail not-deduplicated"},
		{"a resend excuses no other copy", exclusive, resent + "10 c1 take 1 attempt=2; 20 c2 take 1 attempt=2", "fail after-confirmed-ack"},
		{"each copy has its own lease", exclusive, resent + "10 c1 deliver 1 attempt=1; 20 c2 take 1 attempt=2; 2100 c2 take 1 attempt=1", "pass lease-expired producer-resend"},
		{"overlapping attempts", exclusive, "1-9 p send 1; 2-5 q send 1; " + both, "pass producer-resend"},
		{"hidden resend", locking, sent + "10 c1 take 1 copy=5; 20 c2 take 1 copy=6", "pass hidden-resend"},
		{"hidden resend not deduplicated", deduplicating, sent + "10 c1 take 1 copy=5; 20 c2 take 1 copy=6", "fail not-deduplicated"},
		{"undeclared second copy", exclusive, sent + "10 c1 take 1 copy=5; 20 c2 take 1 copy=6", "fail unexplained-duplicate"},
		{"copies not told apart", locking, sent + "10 c1 take 1; 20 c2 take 1", "pass hidden-resend"},
		{"more than two such copies", locking, sent + "10 c1 take 1; 20 c2 take 1; 30 c2 take 1", "fail after-confirmed-ack hidden-resend"},
		{"attempts counted", exclusive, resent + "10 c1 take 1; 20 c2 take 1", "pass producer-resend"},
		{"attempts counted, within the window", strict, resent + "10 c1 take 1; 20 c2 take 1", "fail not-deduplicated"},
		{"a refused attempt is not counted", exclusive, "1-2 p send 1 fail; 3-4 p send 1; 10 c1 take 1; 20 c2 take 1", "fail after-confirmed-ack"},
		{"a later attempt is not counted", exclusive, sent + "10 c1 take 1; 20 c2 take 1; 30-31 p send 1", "fail after-confirmed-ack"},
		{"more leases than attempts", exclusive, resent + "10 c1 deliver 1; 11 c2 deliver 1; 12 c3 take 1", "fail unexplained-duplicate producer-resend"},
		{"two copies expire in turn", exclusive, resent + "10 c1 deliver 1; 11 c2 deliver 1; 2100 c1 take 1; 2101 c2 take 1", "pass producer-resend*2 lease-expired"},
		{"enqueued twice, dequeued thrice", dequeuing, resent + "10 c deliver 1; 20 c deliver 1; 30 c deliver 1", "pass producer-resend unexplained-duplicate"},
	})
}
