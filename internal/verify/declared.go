package verify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	maxStores = 8
	// casePort, in a store's address, is the PORT of the case's set-up commands.
	casePort = "${PORT}"
)

var storeName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,30}$`)

// variable names the one that leads a program to the store.
func (s Store) variable() string { return strings.ToUpper(s.Name) + "_ADDRESS" }

func (s *Spec) checkStores() error {
	if len(s.Stores) > maxStores {
		return s.errorf("stores", "list up to %d stores, not %d", maxStores, len(s.Stores))
	}
	taken := []string{string(viaBroker), string(viaSink), string(viaFiles), databaseKey}
	for i := range s.Stores {
		store, key := &s.Stores[i], fmt.Sprintf("stores[%d]", i)
		store.Name, store.Address = strings.ToLower(strings.TrimSpace(store.Name)), strings.TrimSpace(store.Address)
		address := strings.Replace(store.Address, casePort, "1", 1)
		switch _, _, noPort := net.SplitHostPort(address); {
		case !storeName.MatchString(store.Name):
			return s.errorf(key+".name", "a store needs a short name of letters, digits and underscores, such as mongo")
		case slices.Contains(taken, store.Name):
			return s.errorf(key+".name", "the name %s is taken", store.Name)
		case noPort != nil || fence.CheckAddress(address) != nil:
			return s.errorf(key+".address", "write the server's address as HOST:PORT, such as localhost:27017, with no scheme or password")
		}
		taken = append(taken, store.Name)
	}
	for i := range s.Ignore {
		s.Ignore[i] = strings.TrimSpace(s.Ignore[i])
		if err := fence.CheckAddress(s.Ignore[i]); err != nil {
			return s.errorf(fmt.Sprintf("ignore[%d]", i), "%v", err)
		}
	}
	return nil
}

// checkExistingStores makes sure that the flags name each store which is the user's.
func (r *Run) checkExistingStores(ctx context.Context) error {
	var names []string
	for _, s := range r.Stores {
		names = append(names, s.Name)
	}
	for i, name := range r.ExistingStores {
		var err error
		if r.ExistingStores[i], err = scenario.Choose("store", name, names); err != nil {
			return &scenario.Error{Key: "--existing-store", Problem: err.Error()}
		}
	}
	if len(r.ExistingStores) > 0 && len(r.Setup) > 0 {
		return r.errorf("setup", "set-up commands are written for throw-away stores, and could wipe yours: leave them out to use --existing-store")
	}
	_, err := r.openDeclaredStores(ctx, "0")
	return err
}

// sharesStores says whether two cases would meet at a store's address.
func (r *Run) sharesStores() bool {
	return slices.ContainsFunc(r.Stores, func(s Store) bool { return !strings.Contains(s.Address, casePort) })
}

// openDeclaredStores is called before a case's set-up. A server that is there
// already is none of the case's own.
func (r *Run) openDeclaredStores(ctx context.Context, port string) (opened []openStore, _ error) {
	for i, s := range r.Stores {
		s.Address = strings.Replace(s.Address, casePort, port, 1)
		if !slices.Contains(r.ExistingStores, s.Name) && !isVacant(ctx, s.Address) {
			return nil, r.errorf(fmt.Sprintf("stores[%d].address", i), "the test does not start the server at %s, so its data is yours, and effects are doubled on purpose. "+
				"Start a throw-away one under setup, or allow this on each run with --existing-store %s", s.Address, s.Name)
		}
		opened = append(opened, openStore{Database: declaredStore{s}, via: channel(s.Name), protocol: wire.Opaque(s.Name), declared: true})
	}
	return opened, nil
}

// isVacant says whether an address is on this machine, with nothing listening at it.
func isVacant(ctx context.Context, address string) bool {
	host, _, _ := net.SplitHostPort(address) // It has been checked.
	if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && !strings.EqualFold(host, "localhost") {
		return false
	}
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

// declaredStore is the [services.Database] of a server whose protocol we do not know.
type declaredStore struct{ declared Store }

func (d declaredStore) Address() string { return d.declared.Address }
func (declaredStore) File() string      { return "" }
func (declaredStore) Close() error      { return nil }

func (d declaredStore) Env(proxy string) map[string]string {
	return map[string]string{d.declared.variable(): proxy}
}

func (declaredStore) Query(context.Context, string) ([][]string, error) {
	return nil, errors.ErrUnsupported
}
