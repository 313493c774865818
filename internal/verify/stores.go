package verify

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const databaseKey = "database"

// store is a place in which the consumer keeps data.
type store struct {
	services.Service
	// key is where the file declares it.
	key   string
	setup services.StoreSetup
	// host is its server, if it has one, which the cases share.
	host *servers.Choice
	open services.OpenDatabase
}

// openStore is a store's data in one case.
type openStore struct {
	services.Database
	via      channel
	protocol wire.Protocol
	queryKey string
	// declared says that it is one of the file's stores, whose server is not ours.
	declared bool
}

// noteExistingDatabase takes the kind of the user's own database from its address.
func (r *Run) noteExistingDatabase(context.Context) (err error) {
	if r.ExistingDatabase == "" {
		if r.Database.Existing {
			return r.errorf("database.existing", "this test doubles effects in a database of yours, which has to be named each time, with --existing-database")
		}
		return nil
	}
	if len(r.Setup) > 0 {
		return r.errorf("setup", "set-up commands are written for throw-away databases, and could wipe yours: leave them out to use --existing-database")
	}
	kinds := storesAt(r.ExistingDatabase)
	if _, missing := os.Stat(r.ExistingDatabase); missing == nil {
		kinds = catalog.Names(func(s services.Service) bool { return s.Store != nil && len(s.Offers) == 0 })
		r.ExistingDatabase, err = filepath.Abs(r.ExistingDatabase)
	}
	if len(kinds) == 0 || err != nil {
		return &scenario.Error{Key: "--existing-database", Problem: "this is neither the URL nor the file of a database: one of " + strings.Join(catalog.Stores(), ", ")}
	}
	if r.Database.Schema != "" {
		r.note("The schema is not applied, since an existing database is only read.")
	}
	r.Database = Database{Kind: kinds[0], Existing: true}
	return nil
}

// storesAt lists the kinds of store that a URL can lead to.
func storesAt(url string) []string {
	return catalog.Names(func(s services.Service) bool {
		return s.Store != nil && s.Store.URL != nil && s.Store.URL.MatchString(url)
	})
}

// chooseStores picks the server of each store that needs one.
func (r *Run) chooseStores(ctx context.Context) error {
	if r.Database.Kind != "" {
		setup := services.StoreSetup{Schema: r.Database.Schema, Existing: r.ExistingDatabase}
		r.stores = append(r.stores, &store{Service: catalog.Named(r.Database.Kind), key: databaseKey, setup: setup})
	}
	for _, s := range r.stores {
		if len(s.Offers) == 0 {
			continue
		}
		spec := servers.Spec{Service: s.Name, Runtime: servers.Auto, Endpoint: s.setup.Existing, Scratch: true}
		if r.Runtime == servers.Native && spec.Endpoint == "" {
			spec.Runtime = servers.Native
		}
		host, err := s.Choose(ctx, spec)
		if bad, ok := errors.AsType[*servers.SpecError](err); ok && spec.Endpoint != "" {
			return &scenario.Error{Key: "--existing-database", Problem: bad.Problem}
		} else if err != nil {
			return err
		}
		s.host = &host
	}
	return nil
}

// storeServers lists those that the cases share.
func (r *Run) storeServers() (wanted []rig.Server) {
	for _, s := range r.stores {
		if s.host != nil {
			wanted = append(wanted, rig.Server{Plan: *s.host, Logs: string(r.folder)})
		}
	}
	return wanted
}

// prepareStores is given the running [Run.storeServers].
func (r *Run) prepareStores(ctx context.Context, running []servers.Server) (err error) {
	for _, s := range r.stores {
		var at adapters.Endpoint
		if s.host != nil {
			at, running = running[0].Nodes()[0].Endpoint(), running[1:]
			r.secrets.AddURL(at.URL)
		}
		if s.open, err = s.Store.Prepare(ctx, at, s.setup); err != nil {
			return r.blameSchema(s, err)
		}
	}
	return nil
}

// openStores gives a case its data in each store, for as long as its rig lasts.
func (r *Run) openStores(ctx context.Context, on *rig.Rig, dir, port string) ([]openStore, error) {
	opened, err := r.openDeclaredStores(ctx, port)
	if err != nil {
		return nil, err
	}
	for _, s := range r.stores {
		database, err := s.open(ctx, dir)
		if err != nil {
			return nil, r.blameSchema(s, err)
		}
		on.OnClose("remove a case's database", func(context.Context) error { return database.Close() })
		opened = append(opened, openStore{database, channel(s.key), s.Store.Protocol, s.Store.QueryKey, false})
	}
	return opened, nil
}

func (r *Run) blameSchema(s *store, err error) error {
	if errors.As(err, new(*services.SchemaError)) {
		return r.errorf(s.key+".schema", "%v", err)
	}
	return err
}
