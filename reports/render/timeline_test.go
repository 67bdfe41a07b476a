package render

import (
	"fmt"
	"slices"
	"strings"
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

func TestTimelineShowsTheHeadersThatSetARequestApart(t *testing.T) {
	const own, version = "Origin: http://own.example", "Mcp-Protocol-Version: 2025-11-25"
	var evidence []reports.Exchange
	var want [][]string
	for _, row := range []struct {
		method      string
		sent, shown []string
	}{
		{"initialize", []string{own}, nil},
		{"ping", []string{own, version}, nil},
		{"ping", []string{"Origin: <b>", version}, []string{"Origin: <b>"}},
		{"ping", []string{own, "Mcp-Protocol-Version: nonsense"}, []string{"MCP-Protocol-Version: nonsense"}},
		{"ping", []string{own}, []string{"no MCP-Protocol-Version"}},
		{"initialize", []string{"Host: foreign.invalid"}, []string{"Host: foreign.invalid", "no Origin"}},
	} {
		request := reports.Request{Method: "POST", Body: fmt.Sprintf(`{"method":%q}`, row.method)}
		for _, line := range row.sent {
			name, value, _ := strings.Cut(line, ": ")
			request.Headers = append(request.Headers, reports.Header{Name: name, Value: value})
		}
		evidence, want = append(evidence, reports.Exchange{Request: request}), append(want, row.shown)
	}
	laidOut := newTimeline("x", evidence)
	var got [][]string
	for _, m := range laidOut.Moments {
		got = append(got, m.Headers)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	var page strings.Builder
	if err := pages().ExecuteTemplate(&page, "evidence", laidOut); err != nil || !strings.Contains(page.String(), "<small>Origin: &lt;b&gt;</small></a>") {
		t.Errorf("no row shows the Origin as text (error %v):\n%s", err, &page)
	}
}

func TestLongTimelineKeepsWhatIsDecisive(t *testing.T) {
	evidence := append(make([]reports.Exchange, 99), reports.Exchange{Decisive: true})
	got := newTimeline("x", evidence)
	if got.Omitted != 60 || !slices.ContainsFunc(got.Moments, func(m moment) bool { return m.Decisive }) {
		t.Errorf("%d exchanges were left out, want 60 and not the decisive one", got.Omitted)
	}
}
