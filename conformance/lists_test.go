package conformance_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-conform/mcp-conform/reports"
)

func TestAnEndlessListIsInconclusive(t *testing.T) {
	for limit, padding := range map[string]int{"1000 pages": 0, "8 MiB": 1 << 20} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			var pages atomic.Int32
			report := runCanned(t, func(method, _ string) canned {
				if method == "tools/list" {
					return result(fmt.Sprintf(`"nextCursor":"%d","tools":[],"padding":"%s"`, pages.Add(1), strings.Repeat("x", padding)))
				}
				return cmp.Or(map[string]canned{"initialize": greeting("2025-11-25")}[method], result(""))
			}, "catalog.pagination-ends")
			if got := report.Checks[0]; got.Status != reports.Inconclusive || !strings.Contains(got.Message, limit) {
				t.Errorf("got %s: %s, want it inconclusive at %s", got.Status, got.Message, limit)
			}
		})
	}
}
