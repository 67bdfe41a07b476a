package reference

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Call is a function's line to the client whose request it serves, the same over
// every transport and revision. It may be used from several goroutines until the
// function returns.
//
// The context that the function gets is cancelled when the client cancels the
// request, the session ends or the server closes.
type Call struct {
	peer
	server  *Server
	request *message
	out     outlet
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tool    string

	// progress is the last value sent, if progressed. Both are guarded by out's lock.
	progress   float64
	progressed bool

	mu      sync.Mutex
	waiting map[string]chan []byte // handshake era: the open questions, by the key of their id
	unheard bool                   // stdio: input has ended, so no answer can come
	round   round                  // modern era: answers so far, and questions for the next round
}

// peer is who a transport got a request from.
type peer struct {
	revision string
	user     User
	lease    *session.Lease // nil without a session
}

// outlet is a transport's way back to the client. Its lock is held across a
// write, which keeps a call's messages in order and none after its response.
type outlet interface {
	sync.Locker
	// send writes a message ahead of the response. One that is not vital may be dropped.
	send(message []byte, vital bool) error
}

// turn is a lock whose holder may wait for I/O, which the holder of a mutex should not.
type turn chan struct{}

func newTurn() turn    { return make(turn, 1) }
func (t turn) Lock()   { t <- struct{}{} }
func (t turn) Unlock() { <-t }

// newCalls makes a Call of each request of in.
func (s *Server) newCalls(ctx context.Context, in inbound, from peer, out outlet) (calls []*Call) {
	for i := range in.messages {
		if m := &in.messages[i]; m.IsRequest() {
			c := &Call{peer: from, server: s, request: m, out: out}
			if from.lease != nil && !in.batch {
				c.ctx, c.cancel = from.lease.Context(), from.lease.Cancel // no other call has this lease
			} else {
				c.ctx, c.cancel = context.WithCancelCause(ctx)
			}
			calls = append(calls, c)
		}
	}
	return calls
}

// User is who sent the request.
func (c *Call) User() User { return c.user }

// Revision is the revision of MCP in use, such as "2025-11-25".
func (c *Call) Revision() string { return c.revision }

// SessionID is "" where there is no session: in the modern era, and on a stateless server.
func (c *Call) SessionID() string {
	if c.lease == nil {
		return ""
	}
	return c.lease.Record.ID
}

// Client is the client's own word for what it is, if it gave one.
func (c *Call) Client() session.Client {
	if c.lease == nil {
		return c.request.params.Meta.Client
	}
	return c.lease.Record.Client
}

// Capabilities is the JSON object that the client declared. See also [Call.Can].
func (c *Call) Capabilities() json.RawMessage {
	switch {
	case c.lease != nil:
		return c.lease.Record.Capabilities
	case c.isModern():
		return json.RawMessage(c.request.params.Meta.Capabilities)
	}
	return json.RawMessage("{}")
}

func (c *Call) isModern() bool { return c.revision == revModern }

// isListen reports whether the call never finishes by itself, so that no drain should wait for it.
func (c *Call) isListen() bool { return c.isModern() && c.request.Method == methodListen }

// Progress reports how far the call has come, if the client asked to know.
// A total of 0 means unknown. A value that is not above the last one is left out
// (jsonrpc.progress-increases). Like [Call.Log], it is best effort.
func (c *Call) Progress(done, total float64, message string) {
	token := c.request.params.Meta.ProgressToken
	if !jsonrpc.IsID(token) {
		return
	}
	notification, err := jsonrpc.Request(nil, "notifications/progress", &struct {
		Token    jsonrpc.ID `json:"progressToken"`
		Progress float64    `json:"progress"`
		Total    float64    `json:"total,omitzero"`
		Message  string     `json:"message,omitzero"`
	}{token, done, total, message})

	c.out.Lock()
	defer c.out.Unlock()
	if err == nil && c.ctx.Err() == nil && (!c.progressed || done > c.progress) {
		c.progress, c.progressed = done, true
		_ = c.out.send(notification, false)
	}
}

// send writes a request or a notification on the call's own stream (routing.related-on-post-stream).
func (c *Call) send(id jsonrpc.ID, method string, params any, vital bool) error {
	message, err := jsonrpc.Request(id, method, params)
	if err != nil {
		return err
	}
	c.out.Lock()
	defer c.out.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return c.out.send(message, vital)
}

// receive takes a cancellation or an answer, which may be meant for another call.
func (c *Call) receive(s session.Signal) {
	switch s.Kind {
	case session.Cancel:
		if s.Key == jsonrpc.Key(c.request.ID) {
			c.cancel(nil)
		}
	case session.Answer:
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer, ok := c.waiting[s.Key]; ok {
			delete(c.waiting, s.Key)
			answer <- s.Data // it has room for one
		}
	}
}
