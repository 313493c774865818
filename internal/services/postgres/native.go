package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// postgresFolders are where Debian, Red Hat, Homebrew and Postgres.app keep the
// server, which is on nobody's PATH.
var postgresFolders = []string{
	"/usr/lib/postgresql/[1-9][0-9]/bin", "/usr/pgsql-[1-9][0-9]/bin",
	"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/latest/bin",
}

// locatePostgres returns the folder that holds postgres and initdb: the one
// that PATH leads to, or else the newest that is installed.
func locatePostgres(context.Context) (string, error) {
	const howToGet = "install the package postgresql from conda-forge, Debian or Homebrew"
	var folders []string
	program, err := servers.OnPath("postgres", howToGet)
	if err == nil {
		folders = append(folders, filepath.Dir(program))
	}
	for _, pattern := range postgresFolders {
		found, _ := filepath.Glob(pattern)
		slices.Reverse(found)
		folders = append(folders, found...)
	}
	for _, folder := range folders {
		if _, missing := os.Stat(filepath.Join(folder, "initdb")); missing != nil {
			err = fmt.Errorf("%s has no initdb; %s", folder, howToGet)
		} else if err = checkReach(folder); err == nil {
			return folder, nil
		}
	}
	return "", err
}

// postgresAccount returns who the server must run as, or nil for ourselves.
// PostgreSQL refuses to run as root.
func postgresAccount() *process.User {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	return &process.User{UID: nobody, GID: nobody}
}

// checkReach refuses a folder that the server's account could not enter.
func checkReach(folder string) error {
	if postgresAccount() == nil {
		return nil
	}
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode().Perm()&0o001 == 0 {
			return fmt.Errorf("PostgreSQL refuses to run as root, and no other user may enter %s on the way to %s; run as another user, or use another folder", dir, folder)
		}
	}
	return nil
}

func startPostgres(ctx context.Context, l *servers.Launch, bin string) (servers.Identity, error) {
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return servers.Identity{}, err
	}
	c, err := l.NewChild(servers.FirstNode)
	if err != nil {
		return servers.Identity{}, err
	}
	m := &postmaster{Child: c, data: filepath.Join(c.Dir, "data"), user: postgresAccount()}
	password := rand.Text()
	if err := m.initialise(ctx, bin, password); err != nil {
		return servers.Identity{}, err
	}
	c.Argv = append([]string{filepath.Join(bin, "postgres"), "-D", m.data}, postgresSettings(l.Spec,
		"listen_addresses="+addrs[0].Addr().String(),
		fmt.Sprint("port=", addrs[0].Port()),
		"unix_socket_directories=",
		"dynamic_shared_memory_type=mmap", // Files in the data folder, which a kill cannot leak.
	)...)
	at := postgresEndpoint(addrs[0], password)
	if err := l.StartNodes(ctx, servers.Member{Name: servers.FirstNode, Endpoint: at, Machine: m}); err != nil {
		return servers.Identity{}, err
	}
	return identifyPostgres(ctx, at)
}

// initialise makes the data folder, with one superuser.
func (m *postmaster) initialise(ctx context.Context, bin, password string) error {
	passwordFile := filepath.Join(m.Dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o400); err != nil {
		return err
	}
	defer os.Remove(passwordFile)
	if m.user != nil {
		uid, gid := int(m.user.UID), int(m.user.GID)
		if err := errors.Join(checkReach(filepath.Dir(m.Dir)), os.Chown(passwordFile, uid, gid), os.Chown(m.Dir, uid, gid)); err != nil {
			return err
		}
	}
	group, err := process.Start(process.Command{
		Argv: []string{
			filepath.Join(bin, "initdb"), "--pgdata", m.data, "--username", postgresUser, "--pwfile", passwordFile,
			"--auth=scram-sha-256", "--locale=C", "--encoding=UTF8", "--no-sync",
		},
		Env: append(slices.Clip(m.Env), "TZ=UTC"), Dir: m.Dir, Output: m.Log, User: m.user,
	})
	if err != nil {
		return fmt.Errorf("run initdb: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = group.Signal(process.Kill) })()
	if state := group.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if !state.Success() {
		return fmt.Errorf("initdb ended: %v%s", state, servers.NewLife(m.Log.Name()).LogTail())
	}
	return nil
}
