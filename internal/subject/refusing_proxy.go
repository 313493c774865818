package subject

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

// metadataAddress is the one that SDKs would have asked, had they not been sent here.
const metadataAddress = "169.254.169.254:80"

// RefusingProxy is an HTTP proxy that refuses everything. It learns the names of
// the hosts that a program wants, and needs no fence for that.
type RefusingProxy struct {
	address string
	server  *http.Server

	mu       sync.Mutex
	refusals []fence.Refusal
}

// NewRefusingProxy starts one on loopback.
func NewRefusingProxy() (*RefusingProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &RefusingProxy{address: listener.Addr().String()}
	p.server = &http.Server{Handler: http.HandlerFunc(p.refuse)}
	go func() { _ = p.server.Serve(listener) }() // It ends when it is closed.
	return p, nil
}

func (p *RefusingProxy) refuse(w http.ResponseWriter, r *http.Request) {
	const most, longestHost = 1000, 255
	refusal := fence.Refusal{Protocol: fence.HTTP, Address: strings.ToLower(r.Host[:min(len(r.Host), longestHost)])}
	if refusal.Address == p.address {
		refusal.Address, refusal.Host = metadataAddress, "a cloud's metadata service"
	} else if _, _, err := net.SplitHostPort(refusal.Address); err != nil {
		refusal.Address += ":80"
	}
	p.mu.Lock()
	if !slices.Contains(p.refusals, refusal) && len(p.refusals) < most {
		p.refusals = append(p.refusals, refusal)
	}
	p.mu.Unlock()
	http.Error(w, "Oncecheck refused a connection to "+refusal.Address+", which the test does not declare.", http.StatusForbidden)
}

// Refusals lists the addresses that were asked for.
func (p *RefusingProxy) Refusals() []fence.Refusal {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refusals)
}

// Address is where it listens, which a [fence.Fence] has to allow.
func (p *RefusingProxy) Address() string { return p.address }

// Close stops it.
func (p *RefusingProxy) Close() error { return p.server.Close() }
