package reference

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// handle is to a line of stdio what servePost is to a POST.
func (c *stdioConn) handle(line []byte) {
	s := c.server
	if line == nil {
		c.write(jsonrpc.Failure(nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "the line is longer than %d bytes", s.opts.Limits.BodyBytes)))
		return
	}
	in, failure := s.decode(line)
	if failure != nil {
		c.write(jsonrpc.Failure(in.soleID(), failure))
		return
	}
	for i := range in.messages {
		if signal, ok := in.messages[i].signal(); ok {
			c.deliver(signal)
		}
	}
	switch first := &in.messages[0]; {
	case !in.hasRequests():
	case s.isModern(first, ""):
		if failure = cmp.Or(in.check(revModern), s.checkModern(first, nil)); failure == nil {
			failure = c.start(c.ctx, in, peer{revision: revModern})
		}
	case first.Method == "initialize" && !in.batch:
		failure = c.initialize(first)
	case c.session != nil:
		failure = c.startInSession(in)
	case first.Method == "ping" && !in.batch:
		failure = c.start(c.ctx, in, peer{revision: revBatches})
	default:
		failure = jsonrpc.Errorf(jsonrpc.InvalidRequest, "send initialize first")
	}
	if failure != nil {
		c.write(jsonrpc.Failure(in.soleID(), failure))
	}
}

func (c *stdioConn) deliver(signal session.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for call := range c.calls {
		call.receive(signal)
	}
}

func (c *stdioConn) initialize(m *message) *Error {
	s := c.server
	if c.session != nil {
		return jsonrpc.Errorf(jsonrpc.InvalidRequest, "this connection is initialized already")
	}
	record, failure := newRecord(m, User{})
	if failure != nil {
		return failure
	}
	record, err := s.openSession(c.ctx, record)
	if err == nil {
		c.session, err = s.sessions.Hold(c.ctx, record.ID, "", session.Quota{})
	}
	var reader *session.Reader
	if err == nil {
		reader, err = s.follow(c.session, "")
	}
	if err != nil {
		return s.sessionRefusal(err).reason
	}
	c.write(s.initializeResponse(m.ID, record.Revision, true))
	c.spawn(func() { c.relay(reader) })
	return nil
}

// relay writes the session's general stream for as long as there is one.
func (c *stdioConn) relay(reader *session.Reader) {
	for {
		events, err := reader.Next(c.server.opts.KeepAlive)
		if err != nil {
			c.end(fmt.Errorf("the stdio session is over: %w", cmp.Or(context.Cause(c.session.Context()), err)))
			return
		}
		for _, e := range events {
			c.write(e.Data)
		}
	}
}

// startInSession takes a lease of its own, for the record as it is now.
func (c *stdioConn) startInSession(in inbound) *Error {
	if failure := in.check(c.session.Record.Revision); failure != nil {
		return failure
	}
	lease, err := c.server.sessions.Hold(c.ctx, c.session.Record.ID, "", session.Quota{})
	if err != nil {
		return c.server.sessionRefusal(err).reason
	}
	failure := c.start(lease.Context(), in, peer{revision: lease.Record.Revision, lease: lease})
	if failure != nil {
		lease.Release()
	}
	return failure
}

// start runs the requests of in on a goroutine of their own, so that reading goes on.
func (c *stdioConn) start(ctx context.Context, in inbound, from peer) *Error {
	s := c.server
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.calls) >= s.opts.Limits.CallsPerSession {
		return jsonrpc.Errorf(jsonrpc.InvalidRequest, "%v", session.ErrBusy)
	}
	calls := s.newCalls(ctx, in, from, c)
	for _, call := range calls {
		c.calls[call] = struct{}{}
	}
	if calls[0].isListen() {
		c.spawn(func() { c.listen(calls[0]) })
		return nil
	}
	c.running.enter()
	s.calls.enter()
	c.spawn(func() {
		defer c.running.leave()
		defer s.calls.leave()
		c.run(calls, in.batch)
	})
	return nil
}

func (c *stdioConn) run(calls []*Call, batch bool) {
	var responses []response
	for _, call := range calls {
		if r := c.dispatch(call); r.message != nil {
			responses = append(responses, r)
		}
	}
	if lease := calls[0].lease; lease != nil {
		lease.Release()
	}
	if len(responses) > 0 {
		c.write(joinResponses(responses, batch))
	}
}

// listen has no stream to close, so it says so when the server ends the subscription.
func (c *stdioConn) listen(call *Call) {
	r := c.dispatch(call)
	if r.message != nil {
		c.write(r.message)
	}
	if r.message != nil && r.failure == nil {
		cancelled, _ := jsonrpc.Request(nil, "notifications/cancelled", map[string]jsonrpc.ID{"requestId": call.request.ID})
		c.write(cancelled)
	}
}

func (c *stdioConn) dispatch(call *Call) response {
	r := c.server.dispatch(call)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.calls, call)
	return r
}
