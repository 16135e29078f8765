// Package version names this build.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// stamped is set by the linker.
var stamped string

// String returns the stamped version, or else the module's, or else "dev".
func String() string {
	module := ""
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		module = info.Main.Version
	}
	return cmp.Or(stamped, module, "dev")
}
