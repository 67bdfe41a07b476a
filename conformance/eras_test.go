package conformance_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/reports"
)

// canned is a status and a member of a response, such as `"result":{}`. With no member there is no body.
type canned struct {
	status int
	member string
}

func result(members string) canned { return canned{http.StatusOK, `"result":{` + members + `}`} }

func failure(status, code int) canned {
	return canned{status, fmt.Sprintf(`"error":{"code":%d,"message":"no"}`, code)}
}

func discovery(versions string) canned {
	return result(`"resultType":"complete","capabilities":{"tools":{}},"supportedVersions":[` + versions + `]`)
}

func greeting(version string) canned {
	return result(`"protocolVersion":"` + version + `","capabilities":{"tools":{}},"serverInfo":{"name":"canned","version":"1"}`)
}

// runCanned runs some checks on a stateless server whose answers depend on the method and the version asked for.
func runCanned(t *testing.T, answer func(method, version string) canned, only ...string) *reports.Report {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.ParseBytes(body)
		reply := canned{status: http.StatusAccepted}
		if r.Method != http.MethodPost {
			reply.status = http.StatusMethodNotAllowed
		} else if request.Get("id").Exists() {
			reply = answer(request.Get("method").Str, cmp.Or(request.Get("params.protocolVersion").Str, r.Header.Get("Mcp-Protocol-Version")))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.status)
		if reply.member != "" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id").Raw, reply.member)
		}
	}))
	defer server.Close()
	report, err := conformance.Run(t.Context(), conformance.Config{URL: server.URL, Only: only})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestErasAreToldApart(t *testing.T) {
	const older, modern, both = "2025-11-25", "2026-07-28", "2025-11-25 2026-07-28"
	var (
		hello, unknown, unsupported = greeting(older), failure(404, -32601), failure(400, -32022)
		modernList                  = result(`"resultType":"complete","tools":[]`)
	)
	// A key is a method or a version, or both. All else gets an empty result.
	for name, server := range map[string]struct {
		answers map[string]canned
		want    string
		noted   bool
	}{
		"refuses discovery":                   {answers: map[string]canned{"initialize": hello, modern: failure(400, -32000)}, want: older},
		"answers every method":                {answers: map[string]canned{"initialize": hello}, want: older},
		"discovery names older revisions":     {answers: map[string]canned{"initialize": hello, "server/discover": discovery(`"2025-11-25"`), "tools/list": modernList}, want: older},
		"discovery gets -32022":               {answers: map[string]canned{"initialize": hello, "server/discover": unsupported, "tools/list": modernList}, want: older},
		"reads no version":                    {answers: map[string]canned{"initialize": hello, "server/discover": unknown, "tools/list": modernList}, want: older},
		"knows the errors, serves no request": {answers: map[string]canned{"initialize": hello, "server/discover " + modern: unknown, "2099-01-01": unsupported}, want: older},
		"discovery keeps failing":             {answers: map[string]canned{"initialize": hello, "server/discover": {status: 500}}, want: older, noted: true},
		"refuses the newest handshake": {answers: map[string]canned{
			"initialize " + older: failure(400, -32602), "initialize": greeting("2025-06-18"), "server/discover": discovery(`"2025-06-18"`),
		}, want: "2025-06-18"},
		"both":                       {answers: map[string]canned{"initialize": hello, "server/discover": discovery(`"2025-11-25","2026-07-28"`)}, want: both},
		"both, listing one":          {answers: map[string]canned{"initialize": hello, "server/discover": discovery(`"2026-07-28"`)}, want: both},
		"both, without discovery":    {answers: map[string]canned{"initialize": hello, "server/discover " + modern: unknown, "2099-01-01": unsupported, "tools/list": modernList}, want: both},
		"modern":                     {answers: map[string]canned{"initialize": unsupported, "server/discover": discovery(`"2026-07-28"`)}, want: modern},
		"modern, with a bare 400":    {answers: map[string]canned{"initialize": {status: 400}, "server/discover": discovery(`"2026-07-28"`)}, want: modern},
		"modern, failing initialize": {answers: map[string]canned{"initialize": {status: 500}, "server/discover": discovery(`"2026-07-28"`)}, want: modern},
		"modern, without discovery":  {answers: map[string]canned{"initialize": unknown, "server/discover": unknown, "tools/list": modernList}, want: modern},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := runCanned(t, func(method, version string) canned {
				return cmp.Or(server.answers[method+" "+version], server.answers[method], server.answers[version], result(""))
			}, "http.stays-up")
			if got := strings.Join(report.Target.Revisions, " "); got != server.want {
				t.Errorf("the run is at %q, want %q", got, server.want)
			}
			if noted := len(report.Notes) > 0; noted != server.noted {
				t.Errorf("the notes are %q", report.Notes)
			}
		})
	}
}

func TestOneFailedDiscoveryDoesNotHideTheModernEra(t *testing.T) {
	var failed atomic.Bool
	report := runCanned(t, func(method, _ string) canned {
		if method == "server/discover" && !failed.Swap(true) {
			return canned{status: http.StatusBadGateway}
		}
		return cmp.Or(map[string]canned{"initialize": greeting("2025-11-25"), "server/discover": discovery(`"2026-07-28"`)}[method], result(""))
	}, "http.stays-up")
	if want := []string{"handshake", "modern"}; !slices.Equal(report.Profile.Eras, want) {
		t.Errorf("the eras are %q, want %q", report.Profile.Eras, want)
	}
}
