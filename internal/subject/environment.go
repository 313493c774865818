package subject

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
// credentials and reaches no other host by accident.
func NewEnvironment(mark, home string, refuser *RefusingProxy) Environment {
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
