package render

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-conform/mcp-conform/reports"
	"github.com/mcp-conform/mcp-conform/reports/internal/sample"
)

func TestTimelineShowsAMisroutedMessageInItsLane(t *testing.T) {
	var got []string
	for _, m := range newTimeline("x", sample.Typical().Problems()[1].Lead().Evidence).Moments {
		got = append(got, fmt.Sprintf("%d|%s %s|%s|%s|%v", m.AtMs, m.Lane.Session, m.Lane.Name, m.Text, m.Outcome, m.Decisive))
	}
	want := []string{
		"0|A requests|POST initialize|200|false",
		"3|B requests|POST initialize|200|false",
		"6|B GET stream|GET|200|true",
		"8|B GET stream|: open||false",
		"10|A requests|POST tools/call|200|false",
		"61|B GET stream|notifications/progress||true",
		"130|B GET stream||dropped by the suite|false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLongTimelineKeepsWhatIsDecisive(t *testing.T) {
	evidence := append(make([]reports.Exchange, 99), reports.Exchange{Decisive: true})
	got := newTimeline("x", evidence)
	if got.Omitted != 60 || !slices.ContainsFunc(got.Moments, func(m moment) bool { return m.Decisive }) {
		t.Errorf("%d exchanges were left out, want 60 and not the decisive one", got.Omitted)
	}
}
