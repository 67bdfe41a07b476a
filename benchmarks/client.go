package main

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// client speaks MCP on one connection, and verifies every reply.
type client struct {
	*conn
	canned  bool
	session string // for calls, once it has one
	lastID  int
}

func (s *server) connect() (*client, error) {
	c, err := dial(s.URL)
	return &client{conn: c, canned: s.canned}, err
}

type response struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Result  struct {
		Revision string `json:"protocolVersion"`
		IsError  bool   `json:"isError"`
		Content  []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

func isStream(r *http.Response) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream")
}

// ask returns the response to a request, which in a stream is the last event.
func (c *client) ask(session, request string) (r response, header http.Header, err error) {
	reply, body, err := c.exchange(http.MethodPost, session, request)
	if err != nil {
		return r, nil, err
	}
	if i := bytes.LastIndex(body, []byte("data:")); i >= 0 && isStream(reply) {
		body = body[i+len("data:"):]
	}
	if err := json.Unmarshal(body, &r); err != nil || r.Version != "2.0" {
		return r, nil, fmt.Errorf("%s got %q, which is no JSON-RPC", request, body)
	}
	return r, reply.Header, nil
}

// open sends initialize and initialized, and makes the new session the client's.
func (c *client) open() error {
	r, header, err := c.ask("", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+revision+
		`","capabilities":{"elicitation":{}},"clientInfo":{"name":"benchmarks","version":"1.0.0"}}}`)
	if err != nil {
		return err
	}
	if c.session = header.Get("Mcp-Session-Id"); c.session == "" || r.ID != 0 || r.Result.Revision != revision {
		return fmt.Errorf("initialize got %+v and the session ID %q", r, c.session)
	}
	reply, _, err := c.exchange(http.MethodPost, c.session, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	if err == nil && reply.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("initialized got %s", reply.Status)
	}
	return err
}

// openAndDelete is the whole life of a session that calls nothing.
func (c *client) openAndDelete() error {
	if err := c.open(); err != nil {
		return err
	}
	_, _, err := c.exchange(http.MethodDelete, c.session, "")
	return err
}

func (c *client) echo() error {
	c.lastID++
	id := c.lastID
	r, _, err := c.ask(c.session, toolCall(id, "echo", `{"text":"`+greeting(id)+`"}`))
	if c.canned {
		id = 0
	}
	if blocks := r.Result.Content; err == nil && (r.ID != id || r.Result.IsError || len(blocks) != 1 || blocks[0].Text != greeting(id)) {
		err = fmt.Errorf("echo of %q got %+v", greeting(id), r)
	}
	return err
}

func greeting(id int) string { return "hello " + strconv.Itoa(id) }

func toolCall(id int, tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":` + strconv.Itoa(id) + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}
