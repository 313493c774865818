// Package version says which release of Oncecheck this is.
package version

import "runtime/debug"

// stamp is set by the linker in a release archive; see scripts/dist.sh.
var stamp string

// String returns the release's name, or else the module's version as the Go
// tool recorded it at build time.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
