package sample

import "github.com/mcp-conform/mcp-conform/reports"

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
	ping       = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	pong       = `{"jsonrpc":"2.0","id":2,"result":{}}`
	refusal    = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No such session"}}`
	progress   = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"a","progress":1}}`
)

func exchange(session string, startMs int64, method, sent string, status int, got string) reports.Exchange {
	e := reports.Exchange{
		Session: session, StartMs: startMs, EndMs: startMs + 2, Ending: "complete",
		Request: reports.Request{Method: method, URL: url, Body: sent, Headers: []reports.Header{
			{Name: "Accept", Value: "application/json, text/event-stream"},
		}},
		Response: &reports.Response{Status: status, AtMs: startMs + 1, Body: got},
	}
	if got != "" {
		e.Response.Headers = []reports.Header{{Name: "Content-Type", Value: "application/json"}}
	}
	if session != "" && sent != initialize {
		e.Request.Headers = append(e.Request.Headers, reports.Header{Name: "Mcp-Session-Id", Value: "3f9c…" + session})
	}
	return e
}

func decisive(e reports.Exchange) reports.Exchange {
	e.Decisive = true
	return e
}

func stream(e reports.Exchange, endMs int64, ending string, events ...reports.Event) reports.Exchange {
	e.EndMs, e.Ending, e.Response.Events = endMs, ending, events
	e.Response.Headers = []reports.Header{{Name: "Content-Type", Value: "text/event-stream"}}
	return e
}

func afterDelete() []reports.Exchange {
	return []reports.Exchange{
		exchange("A", 0, "POST", initialize, 200, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}`),
		exchange("A", 3, "DELETE", "", 204, ""),
		decisive(exchange("A", 6, "POST", ping, 400, refusal)),
	}
}

func misrouted() []reports.Exchange {
	call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"slow","_meta":{"progressToken":"a"}}}`
	return []reports.Exchange{
		exchange("A", 0, "POST", initialize, 200, `{"jsonrpc":"2.0","id":1,"result":{}}`),
		exchange("B", 3, "POST", initialize, 200, `{"jsonrpc":"2.0","id":1,"result":{}}`),
		decisive(stream(exchange("B", 6, "GET", "", 200, ""), 130, "dropped",
			reports.Event{AtMs: 8, Comment: "open"}, reports.Event{AtMs: 61, ID: "7", Name: "message", Data: progress, Decisive: true})),
		stream(exchange("A", 10, "POST", call, 200, ""), 112, "complete", reports.Event{AtMs: 111, Data: pong}),
	}
}
