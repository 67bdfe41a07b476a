package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcp-conform/mcp-conform/internal/demotools"
	"github.com/mcp-conform/mcp-conform/reference"
	"github.com/mcp-conform/mcp-conform/reference/metrics"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

func TestMetrics(t *testing.T) {
	server, err := reference.New(reference.Options{Policy: &session.Policy{MaxSessions: 2}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	demotools.Register(server)
	registry := prometheus.NewPedanticRegistry()
	metrics.Register(server, registry)
	web := httptest.NewServer(server)
	defer web.Close()

	send := func(method, id, members string) *http.Response {
		req, _ := http.NewRequest(method, web.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,`+members+`}`))
		req.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Session-Id": {id}}
		if members == "" {
			req.Body, req.ContentLength = nil, 0
		}
		resp, err := web.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		return resp
	}
	var ids []string
	for range 3 {
		resp := send("POST", "", `"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{}}`)
		ids = append(ids, resp.Header.Get("Mcp-Session-Id"))
	}
	send("DELETE", ids[1], "")
	send("POST", ids[0], `"method":"tools/call","params":{"name":"echo","arguments":{"text":""}}`)
	send("POST", ids[0], `"method":"tools/call","params":{"name":"echo"}`)
	send("POST", ids[0], `"method":"tools/call","params":{"name":"made-up"}`)
	send("POST", ids[0], `"method":"made-up"`)
	stream := send("GET", ids[0], "")

	want := func(lines ...string) {
		t.Helper()
		scrape := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
		for _, line := range lines {
			if text := scrape.Body.String(); !strings.Contains(text, "\n"+line+"\n") || strings.Contains(text, "made-up") {
				t.Fatalf("want %q, and no label of a client's making, in\n%s", line, text)
			}
		}
	}
	defer stream.Body.Close()
	want("mcp_sessions_active 1", "mcp_sessions_created_total 2", "mcp_streams_open 1",
		`mcp_sessions_ended_total{reason="deleted"} 1`, `mcp_sessions_ended_total{reason="expired"} 0`, `mcp_sessions_refused_total{reason="full"} 1`,
		`mcp_call_duration_seconds_count{method="tools/call",outcome="ok",tool="echo"} 1`,
		`mcp_call_duration_seconds_count{method="tools/call",outcome="error",tool="echo"} 1`)
	server.Close()
	want("mcp_sessions_active 0", "mcp_streams_open 0", `mcp_sessions_ended_total{reason="shutdown"} 1`)
}
