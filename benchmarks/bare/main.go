// Command bare is the floor under any MCP server on net/http. It does the HTTP
// work that the protocol needs and no other: it reads each body, sends canned
// replies with the right status and headers, and keeps no sessions.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
)

var (
	initializeReply = []byte(`{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{"tools":{}},"serverInfo":{"name":"bare","version":"1.0.0"}}}`)
	callReply = []byte(`{"jsonrpc":"2.0","id":0,"result":{"content":[{"type":"text","text":"hello 0"}]}}`)
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	http.HandleFunc("/mcp", serve)
	log.Fatal(http.Serve(listener, nil))
}

func serve(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPost:
		post(w, r)
	case http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-cache")
		if http.NewResponseController(w).Flush() == nil {
			<-r.Context().Done()
		}
	}
}

func post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case r.Header.Get("Mcp-Session-Id") == "":
		w.Header().Set("Mcp-Session-Id", "5f0c6a1e-8d3b-4c7a-9e21-b4d6f8a0c2e4")
		writeJSON(w, initializeReply)
	case bytes.Contains(body, []byte(`"id"`)):
		writeJSON(w, callReply)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

func writeJSON(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // the client reports a reply that it did not get
}
