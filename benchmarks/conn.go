package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	revision = "2025-11-25"
	patience = time.Minute

	acceptBoth   = "application/json, text/event-stream"
	acceptStream = "text/event-stream"
)

// conn is one keep-alive connection. It is lighter than an http.Client,
// on cores that it shares with the server, and it can be dropped or left unread.
type conn struct {
	net.Conn
	endpoint *url.URL
	replies  *bufio.Reader
	request  []byte
}

func dial(endpoint string) (*conn, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	socket, err := net.DialTimeout("tcp", u.Host, patience)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, endpoint: u, replies: bufio.NewReader(socket)}, nil
}

// send writes a request with the headers that the specification asks for. session and body may be empty.
func (c *conn) send(method, accept, session, body string) error {
	r := fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: benchmarks\r\nAccept: %s\r\n",
		method, c.endpoint.Path, c.endpoint.Host, accept)
	if session != "" {
		r = fmt.Appendf(r, "Mcp-Session-Id: %s\r\nMcp-Protocol-Version: %s\r\n", session, revision)
	}
	if body != "" {
		r = fmt.Appendf(r, "Content-Type: application/json\r\nContent-Length: %d\r\n", len(body))
	}
	c.request = append(append(r, "\r\n"...), body...)
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := c.Write(c.request)
	return err
}

// exchange sends a request and reads the whole of a successful reply.
func (c *conn) exchange(method, session, body string) (*http.Response, []byte, error) {
	if err := c.send(method, acceptBoth, session, body); err != nil {
		return nil, nil, err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, nil, err
	}
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s got %s: %s", method, body, response.Status, reply)
	}
	return response, reply, err
}

// openStream sends a request and reads as far as the headers of its stream.
func (c *conn) openStream(method, session, body string) error {
	if err := c.send(method, acceptStream, session, body); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err == nil && (response.StatusCode != http.StatusOK || !isStream(response)) {
		err = fmt.Errorf("%s got %s with %q, want a stream", method, response.Status, response.Header.Get("Content-Type"))
	}
	return err
}
