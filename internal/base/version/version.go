// Package version says which lagwhy this is.
package version

import "runtime/debug"

// release is set by the release script, with -ldflags=-X.
var release string

// String returns the release, or the version that the go command stamped, or "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
