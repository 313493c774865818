// Package version says which release of Oncecheck this is.
package version

import "runtime/debug"

// String returns the module's version as the Go tool recorded it at build time.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
