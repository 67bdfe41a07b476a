package conformance_test

import (
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/fixtures"
	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reports"
)

var (
	fault    = flag.String("fault", "no-ttl", "the variant that TestMCP checks")
	baseline = flag.String("baseline", "", "its baseline")
	failOn   = flag.String("fail-on", "", "its threshold")
)

// TestMCP is a user's test. The tests below run it in another process, to see it fail.
func TestMCP(t *testing.T) {
	variant, err := fixtures.Find(*fault)
	if err != nil {
		t.Fatal(err)
	}
	rig := fixtures.NewRig(variant, reference.Options{}, fixtures.Told{})
	defer rig.Close()
	_, handler, err := rig.Start()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	report := conformance.Test(t, conformance.Config{
		URL: server.URL + "/mcp", Only: []string{"delete"}, Baseline: *baseline, FailOn: reports.Status(*failOn),
	})
	t.Logf("results: %d.", len(report.Checks))
}

func TestSubtests(t *testing.T) {
	known := filepath.Join(t.TempDir(), "baseline.yaml")
	if err := os.WriteFile(known, []byte("findings: [{id: delete.then-post-404, status: fail, reason: upstream}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name, run, args string
		passes          bool
		says            []string
	}{
		{"a failure", "", "-fault=dead-id-400", false, []string{
			"--- FAIL: TestMCP/delete.then-post-404", "got 400", "Fix: ", "curl ",
			"--- SKIP: TestMCP/delete.twice-404", "warn at 2025-11-25", "--- PASS: TestMCP/delete.spares-other-sessions"}},
		{"-run selects", "twice|spares", "-fault=dead-id-400", true, []string{"results: 2."}},
		{"-run selects none", "nothing", "", true, []string{"results: 0."}},
		{"a stricter threshold", "twice", "-fault=dead-id-400 -fail-on=warn", false, []string{"--- FAIL: TestMCP/delete.twice-404"}},
		{"a known finding", "post", "-fault=dead-id-400 -baseline=" + known, true, []string{"--- SKIP: TestMCP/delete.then-post-404", "known: upstream"}},
		{"a stale entry", "post", "-baseline=" + known, false, []string{"line 1 of the baseline is stale: delete.then-post-404 now passes"}},
		{"no baseline file", "", "-baseline=" + known + ".gone", false, []string{"no such file"}},
		{"skips alone", "", "-fault=stateless", false, []string{"no verdict: no check ran"}},
		{"no endpoint", "", "-fault=html-page", false, []string{"is not an MCP endpoint"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), os.Args[0], append(strings.Fields(tc.args), "-test.v", "-test.run=^TestMCP$/("+tc.run+")")...)
			cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
			output, err := cmd.CombinedOutput()
			if (err == nil) != tc.passes {
				t.Errorf("the test ended with %v:\n%s", err, output)
			}
			for _, want := range tc.says {
				if !strings.Contains(string(output), want) {
					t.Errorf("want %q in:\n%s", want, output)
				}
			}
		})
	}
}
