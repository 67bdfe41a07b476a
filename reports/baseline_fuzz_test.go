package reports

import (
	"bytes"
	"testing"
)

// Whatever can be read must be read back the same after an update has written it.
func FuzzBaselineSurvivesAnUpdate(f *testing.F) {
	f.Add([]byte("# a\nversion: 1\nfindings: # b\n  # c\n  - id: a.a # d\n    status: warn\n    reason: |\n      two\n      lines\n# e\n"))
	f.Add([]byte("{findings: [{id: a.b, status: fail, reason: &r 'x: y'}, {id: a.c, revision: 2025-11-25, status: fail, reason: *r}]}"))
	f.Add([]byte("findings:\n- id: a.b\n  status: fail\n  reason: >\n    folded\n    text\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		baseline, err := parseBaseline(bytes.NewReader(data))
		if err != nil {
			return
		}
		baseline.Update(&Report{Checks: []Result{{ID: "a.a", Revision: "2025-11-25", Status: Fail}}}, []string{"a.a", "a.b", "a.c"})
		written, err := baseline.marshal()
		if err != nil {
			t.Fatal(err)
		}
		again, err := parseBaseline(bytes.NewReader(written))
		if err != nil || len(again.entries) != len(baseline.entries) {
			t.Fatalf("%q became %q: %v", data, written, err)
		}
		for i, want := range baseline.entries {
			if got := again.entries[i]; got.name() != want.name() || got.status != want.status || got.reason != want.reason {
				t.Errorf("%q became %q", data, written)
			}
		}
	})
}
