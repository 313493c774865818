package subject

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

// markVariable is in the environment of every process of one run.
const markVariable = "ONCECHECK_RUN"

// inherited names the variables that a program needs to find its interpreter
// and its libraries. No other is passed on, since any may hold a credential.
var inherited = []string{
	"PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION", "NODE_PATH",
	"JAVA_HOME", "CLASSPATH", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH", "GOROOT", "GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN",
}

// toolHomes gives the places of tools that live under the user's real home.
func toolHomes() map[string]string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	return map[string]string{
		"GOPATH": filepath.Join(home, "go"), "GOCACHE": filepath.Join(cache, "go-build"),
		"PYTHONUSERBASE": filepath.Join(home, ".local"), "PYENV_ROOT": filepath.Join(home, ".pyenv"),
		"CARGO_HOME": filepath.Join(home, ".cargo"), "RUSTUP_HOME": filepath.Join(home, ".rustup"),
		"ASDF_DATA_DIR": filepath.Join(home, ".asdf"), "NUGET_PACKAGES": filepath.Join(home, ".nuget", "packages"),
	}
}

// Environment is a program's variables.
type Environment map[string]string

// NewEnvironment returns a clean environment, in which a program finds no
// credentials and reaches no other host by accident. It is no sandbox.
func NewEnvironment(mark, home string, refuser *Fence) Environment {
	env := Environment{
		markVariable: mark, "HOME": home, "TMPDIR": home, "PYTHONUNBUFFERED": "1",
		"AWS_ACCESS_KEY_ID": "oncecheck", "AWS_SECRET_ACCESS_KEY": "oncecheck", "AWS_EC2_METADATA_DISABLED": "true",
		// Azure's and Google's SDKs have no switch, but can be sent elsewhere.
		"AZURE_POD_IDENTITY_AUTHORITY_HOST": "http://" + refuser.address, "GCE_METADATA_HOST": refuser.address,
		"NODE_USE_ENV_PROXY": "1",
	}
	proxy := "http://" + refuser.address
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "ALL_PROXY": proxy, "NO_PROXY": "127.0.0.1,localhost,::1"} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	for name, place := range toolHomes() {
		place = cmp.Or(os.Getenv(name), place)
		if _, err := os.Stat(place); err == nil {
			env[name] = place
		}
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	return env
}

// List returns the variables as a process takes them.
func (e Environment) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// Fence is an HTTP proxy that refuses everything, and remembers which hosts
// were asked for.
type Fence struct {
	address string
	server  *http.Server

	mu       sync.Mutex
	hosts    []string
	refusals []fence.Refusal
}

// metadataAddress is the one that SDKs would have asked, had they not been sent here.
const metadataAddress = "169.254.169.254:80"

// NewFence starts a fence on loopback.
func NewFence() (f *Fence, err error) {
	f = new(Fence)
	f.server, f.address, err = serve(http.HandlerFunc(f.refuse))
	return f, err
}

func (f *Fence) refuse(w http.ResponseWriter, r *http.Request) {
	const mostHosts, longestHost = 20, 255
	host := r.Host[:min(len(r.Host), longestHost)]
	refusal := fence.Refusal{Protocol: fence.HTTP, Address: strings.ToLower(host)}
	if host == f.address {
		host = "a cloud's metadata service"
		refusal.Address, refusal.Host = metadataAddress, host
	} else if _, _, err := net.SplitHostPort(host); err != nil {
		refusal.Address += ":80"
	}
	f.mu.Lock()
	if !slices.Contains(f.hosts, host) && len(f.hosts) < mostHosts {
		f.hosts, f.refusals = append(f.hosts, host), append(f.refusals, refusal)
	}
	f.mu.Unlock()
	http.Error(w, "Oncecheck refused a connection to "+host+": a consumer under test may reach only loopback.", http.StatusForbidden)
}

// Refused lists the hosts that were asked for.
func (f *Fence) Refused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.hosts)
}

// Refusals lists the same as addresses.
func (f *Fence) Refusals() []fence.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.refusals)
}

// Address is where it listens, which a [fence.Fence] has to allow.
func (f *Fence) Address() string { return f.address }

// Close stops the fence.
func (f *Fence) Close() error { return f.server.Close() }

// serve starts an HTTP server on a free port of loopback.
func serve(handler http.Handler) (_ *http.Server, address string, _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	return server, listener.Addr().String(), nil
}
