package reference_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/r3labs/sse/v2"
	"github.com/tidwall/gjson"

	"github.com/mcp-conform/mcp-conform/reference"
)

// A general SSE client, which knows nothing of MCP, on a real socket.
func TestIndependentSSEClientResumesTheGetStream(t *testing.T) {
	server, _ := reference.New(reference.Options{})
	resumedFrom := make(chan string, 10)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resumedFrom <- r.Header.Get("Last-Event-ID")
		server.ServeHTTP(w, r)
	}))
	defer web.Close()
	defer server.Close()
	id := post(server, initialize).Header().Get("Mcp-Session-Id")

	client := sse.NewClient(web.URL)
	client.Connection, client.Headers["Mcp-Session-Id"] = web.Client(), id
	events, ended := make(chan [2]string, 10), make(chan error)
	go func() {
		ended <- client.SubscribeRaw(func(e *sse.Event) {
			if len(e.Data) > 0 {
				events <- [2]string{string(e.ID), gjson.GetBytes(e.Data, "params.uri").Str}
			}
		})
	}()
	relay := func(n int) (eventID string) {
		equal(t, server.Notify(t.Context(), id, reference.ResourceUpdated(strconv.Itoa(n))), nil)
		e := <-events
		equal(t, e[1], strconv.Itoa(n))
		return e[0]
	}

	relay(1)
	last := relay(2)
	web.CloseClientConnections()
	relay(3)
	relay(4)
	equal(t, []string{<-resumedFrom, <-resumedFrom}, []string{"", last})

	_, _ = server.EndSession(t.Context(), id)
	equal(t, <-ended, nil)
	equal(t, len(events), 0)
}
