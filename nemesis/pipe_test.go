package nemesis

import (
	"net/netip"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func TestUnitsLeaveTogetherUnlessOneIsDelayed(t *testing.T) {
	t.Parallel()
	l := &link{rng: newRand(1), connections: map[*connection]struct{}{}}
	p := l.accept(netip.AddrPort{}, netip.AddrPort{}).pipes[wire.ToBroker]
	const arrived = "one two three"
	buffer := []byte(arrived)
	p.admit(buffer[:4])
	p.admit(buffer[8:])
	l.impair(Fault{Kind: Latency, Delay: time.Hour})
	p.admit([]byte("late"))

	first, _ := p.next(time.Now())
	if string(first) != "one three" || string(buffer) != arrived {
		t.Fatalf("the first write is %q, and the sender's bytes are now %q", first, buffer)
	}
	p.sent(len(first))
	if early, wait := p.next(time.Now()); len(early) > 0 || wait <= 0 {
		t.Errorf("%q may go at once", early)
	}
}
