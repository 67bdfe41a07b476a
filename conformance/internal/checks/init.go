package checks

import . "github.com/mcp-conform/mcp-conform/conformance/internal/engine"

var initChecks []*Check
