package queue_test

import (
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// sent begins most histories.
const sent = "1-2 p send 1; "

func TestLossNeedsProof(t *testing.T) {
	checkExamples(t, []example{
		{"delivered", standard, sent + "10 c take 1", "pass"},
		{"found by the drain", standard, sent + "90010 drain take 1", "pass"},
		{"missing after a complete drain", standard, sent, "fail unexplained-loss"},
		{"never acknowledged", standard, sent + "10 c take 1; 3-4 p send 2 unknown; 5-6 p send 3 fail; 7 p send 4", "pass"},
		{"no drain", standard, sent + "no drain", "inconclusive incomplete-drain"},
		{"failed drain", standard, sent + "10-20 d drain fail", "inconclusive incomplete-drain"},
		{"drain that never ends", standard, sent + "10 d drain", "inconclusive incomplete-drain"},
		{"failed drain after a good one", standard, sent + "10-20 d drain; 30-40 d drain unknown", "inconclusive incomplete-drain"},
		{"good drain after a failed one", standard, sent + "10-20 d drain fail; 30-40 d drain", "fail unexplained-loss"},
		{"cut off after the drain", standard, sent + "no end", "fail unexplained-loss"},
		{"fault not healed", standard, sent + "5-6 * fault cut unknown", "inconclusive incomplete-drain"},
		{"fault healed during the drain", standard, sent + "5-90001 * fault cut", "inconclusive incomplete-drain"},
		{"acknowledged as the drain began", standard, "1-90000 p send 1", "inconclusive after-drain"},
		{"no client, so no sentinel", standard, sent + "5 c take 1; 11-12 * send 2; 10-20 * drain", "inconclusive after-drain"},
		{"sent during the drain", standard, "90001-90002 p send 1", "inconclusive after-drain"},
		{"delivered after the drain", standard, sent + "92000 c deliver 1", "inconclusive after-drain"},
		{"never processed", standard, sent + "10 c deliver 1", "fail unexplained-loss"},
		{"never acknowledged nor processed", standard, "1-2 p send 1 unknown; 10 c deliver 1", "fail unexplained-loss"},
		{"processing is not recorded", history.Header{}, sent + "10 c deliver 1", "pass"},
		{"processed the second time", standard, sent + "10 c deliver 1; 3000 c take 1", "pass lease-expired"},
		{"dead letter", standard, sent + "10 c deliver 1; 90010 drain deliver 1 dead=limit", "fail broker-gave-up"},
		{"processed and a dead letter", standard, sent + "10 c take 1; 90010 drain deliver 1 dead", "fail broker-gave-up"},
		{"rejected", standard, sent + "10 c deliver 1; 11-12 c reject 1; 90010 drain deliver 1 dead", "fail rejected"},
	})
}

func TestMissingMessagesAreCounted(t *testing.T) {
	const three = sent + "1-2 p send 2; 1-2 p send 3; "
	checkExamples(t, []example{
		{"stuck", standard, sent + "10-20 d drain remaining=1", "fail never-handed-out"},
		{"a count alone may only lag", standard, sent + "5 c take 1; 10-20 d drain remaining=2", "inconclusive"},
		{"more missing than stuck", standard, three + "10-20 d drain remaining=1", "fail unexplained-loss*2 never-handed-out"},
		{"a removed message is not stuck", standard, sent + "5 c deliver 1; 5-6 c ack 1; 10-20 d drain remaining=1", "fail ack-before-processing"},
		{"an unanswered ack may leave it stuck", standard, sent + "5 c deliver 1; 5-6 c ack 1 unknown; 10-20 d drain remaining=1", "fail never-handed-out"},
		{"its hidden twin may be stuck", locking, sent + "5 c deliver 1; 5-6 c ack 1; 10-20 d drain remaining=1", "fail never-handed-out"},
		{"unknown dequeue", dequeuing, sent + "5-6 c receive unknown", "inconclusive unknown-receive"},
		{"dequeue that never ends", dequeuing, sent + "5 c receive", "inconclusive unknown-receive"},
		{"failed dequeue", dequeuing, sent + "5-6 c receive fail", "fail unexplained-loss"},
		{"more missing than dequeues", dequeuing, three + "5-6 c receive unknown", "fail unexplained-loss*2 unknown-receive"},
		{"unknown drain takes any number", dequeuing, three + "5-6 d drain unknown; 7-8 d drain", "inconclusive unknown-receive*3"},
		{"auto-ack loses for real", autoAcking, sent + "5-6 c receive unknown", "fail auto-ack"},
	})
}

func TestLossCauses(t *testing.T) {
	both := under(contract{UnconfirmedSends: true, Transient: true})
	checkExamples(t, []example{
		{"no confirms", under(contract{UnconfirmedSends: true}), sent + "0-9 p fault black-hole", "fail unconfirmed-send"},
		{"no confirms, and no fault", under(contract{UnconfirmedSends: true}), sent, "fail unconfirmed-send"},
		{"auto-ack and a crash", autoAcking, sent + "10 c deliver 1; 11 c disconnect error=crash", "fail auto-ack"},
		{"ack first", standard, sent + "10 c deliver 1; 11-500 c ack 1 unknown; 20-900 c fault partition", "fail ack-before-processing"},
		{"refused ack", standard, sent + "10 c deliver 1; 11-12 c ack 1 fail", "fail unexplained-loss"},
		{"transient", both, sent + "5-9 * fault kill", "fail transient"},
		{"restart before the send", under(contract{Transient: true}), "1-2 * fault restart; 5-6 p send 1", "fail unexplained-loss"},
		{"transient, and in a consumer's hands", both, sent + "3 c deliver 1; 5-9 * fault kill", "fail transient"},
		{"persistent", standard, sent + "5-9 * fault kill", "fail unexplained-loss"},
		{"length limit", under(contract{MaxLength: 1}), sent + "3-4 p send 2; 9 c take 2", "fail length-limit"},
		{"length limit never reached", under(contract{MaxLength: 1}), sent, "fail unexplained-loss"},
		{"expiry", under(contract{Expiry: time.Second}), sent, "fail expiry"},
		{"expiry never reached", under(contract{Expiry: time.Hour}), sent, "fail unexplained-loss"},
		{"delivery limit", under(contract{MaxDeliveries: 3}), sent + "10 c deliver 1 count=3; 11-12 c release 1", "fail delivery-limit"},
		{"delivery limit used up unseen", under(contract{MaxDeliveries: 3}), sent + "5-9 c fault cut", "fail delivery-limit"},
		{"a limit with dead letters drops nothing", under(contract{MaxDeliveries: 1, DeadLetters: true}), sent + "10 c deliver 1", "fail unexplained-loss"},
		{"rejected into nothing", standard, sent + "10 c deliver 1; 11-12 c reject 1", "fail discarded"},
		{"a damaged body without its id", standard, sent + "10 c deliver corrupt label=x", "fail arrived-corrupt bad-checksum"},
		{"split cluster", standard, sent + "5-9 * fault split", "fail split-cluster"},
		{"only a corrupt claim", standard, sent + "10 c take 1 corrupt", "fail arrived-corrupt bad-checksum"},
	})
}

func TestImpossibleDeliveries(t *testing.T) {
	const fine = sent + "10 c take 1; "
	checkExamples(t, []example{
		{"untagged", standard, fine + "20 c take id=7 label=junk", "fail never-sent"},
		{"never sent", standard, fine + "20 c take 2; 30 c take 2", "fail never-sent*2"},
		{"attempt never made", standard, fine + "20 c take 1 attempt=2", "fail never-sent"},
		{"huge id", standard, fine + "20 c take 9000000000000", "fail never-sent"},
		{"before its send", standard, "5 c take 1; 7-8 p send 1", "fail before-send"},
		{"before its attempt", standard, "1-2 p send 1 unknown; 5 c take 1 attempt=2; 7-8 p send 1", "fail before-send"},
		{"as its send begins", standard, "5 c take 1; 5-8 p send 1", "pass"},
		{"before its send ends", standard, "1-8 p send 1; 5 c take 1", "pass"},
		{"corrupt is no duplicate", strict, fine + "20 c take 1 corrupt", "fail bad-checksum"},
		{"corrupt and untagged", strict, fine + "20 c deliver corrupt label=x", "fail bad-checksum"},
		{"refused", standard, "1-2 p send 1 fail; 10 c take 1", "fail refused-send"},
		{"refused after its delivery", standard, "1-20 p send 1 fail; 10 c take 1", "fail refused-send"},
		{"the refused attempt", standard, "1-2 p send 1 fail; 3-4 p send 1; 10 c take 1 attempt=1", "fail refused-send"},
		{"the attempt after a refusal", standard, "1-2 p send 1 fail; 3-4 p send 1; 10 c take 1 attempt=2", "pass"},
		{"some attempt after a refusal", standard, "1-2 p send 1 fail; 3-4 p send 1; 10 c take 1", "pass"},
	})
}

func TestOrder(t *testing.T) {
	const two, swapped = "1-2 p send 1 group=a; 3-4 p send 2 group=a; ", "10 c take 2; 20 c take 1"
	unconfirmed := under(contract{Ordered: true, UnconfirmedSends: true})
	checkExamples(t, []example{
		{"in order", strict, two + "10 c take 1; 20 c take 2", "pass"},
		{"overtaken", strict, two + swapped, "fail overtaken"},
		{"no promise", standard, two + swapped, "pass overtaken"},
		{"one overtakes two", strict, two + "5-6 p send 3 group=a; 8 c take 3; 10 c take 1; 20 c take 2", "fail overtaken*2"},
		{"overtaker mentioned first", strict, "0 c deliver 2 attempt=9; " + two + swapped, "fail overtaken never-sent"},
		{"other groups", strict, "1-2 p send 1 group=a; 3-4 p send 2 group=b; " + swapped, "pass"},
		{"no groups", strict, "1-2 p send 1; 3-4 p send 2; " + swapped, "pass"},
		{"sends touch", strict, "1-3 p send 1 group=a; 3-4 p send 2 group=a; " + swapped, "pass"},
		{"receives touch", strict, two + "10 c take 2; 20 d take 1 since=10", "pass"},
		{"first send unknown", strict, "1-2 p send 1 group=a unknown; 3-4 p send 2 group=a; " + swapped, "pass"},
		{"no confirms", unconfirmed, two + swapped, "pass"},
		{"redelivery", strict, two + "5 c deliver 1; 10 c take 2; 3000 c take 1", "pass lease-expired"},
		{"first delivery went unseen", standard, two + "10 c take 2; 20 c take 1 count=2", "pass"},
		{"the group went on without it", strict, two + "10 c take 2; 20 c take 1 count=2", "fail overtaken"},
		{"first delivery was slow", strict, two + "3000 c take 2; 3010 c take 1; 4000 d deliver 1 since=5", "pass lease-expired"},
		{"dead letters keep no order", strict, two + "10 c take 2; 20 c deliver 1 dead", "fail broker-gave-up"},
	})
}
