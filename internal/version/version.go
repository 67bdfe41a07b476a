// Package version tells which release of this module is running.
package version

import (
	"runtime/debug"
	"slices"
	"strings"
)

const modulePath = "github.com/mcp-conform/mcp-conform"

// String is the module's version from the build info, such as "0.1.0", or "devel" where the build has none.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		// In a user's own tests this module is a dependency.
		for _, module := range slices.Concat([]*debug.Module{&info.Main}, info.Deps) {
			if number, tagged := strings.CutPrefix(module.Version, "v"); tagged && module.Path == modulePath {
				return number
			}
		}
	}
	return "devel"
}
