package reference

import (
	"errors"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// streamAfter is how long a silent call runs before its reply becomes a stream,
// which can be kept alive and resumed.
const streamAfter = time.Second

var errCannotStream = errors.New("the client does not accept text/event-stream")

// watch begins the stream now, or sets the time at which it will.
func (r *reply) watch() {
	r.Lock()
	defer r.Unlock()
	// The modern era gives some errors an HTTP status, so its streams wait for a first message.
	if r.mode == ReplySSE && r.from.revision != revModern {
		r.begin()
	} else if r.mode != ReplyJSON && r.stream == nil {
		r.timer = time.AfterFunc(streamAfter, r.tick)
	}
}

func (r *reply) tick() {
	r.Lock()
	defer r.Unlock()
	switch {
	case r.closed:
	case r.stream == nil:
		r.begin()
	default:
		r.stream.keepAlive()
		r.stream.flush()
		r.timer.Reset(r.server.opts.KeepAlive)
	}
}

// pollAfter is how long the call may keep its connection, or 0 for as long as it likes.
func (r *reply) pollAfter() time.Duration {
	if r.from.lease == nil || r.from.revision != revPolling || r.mode == ReplyJSON {
		return 0
	}
	if m := r.calls[0].request; m.Method == "tools/call" {
		if t, ok := r.server.tools.get(m.params.Name); ok && t.PollAfter > 0 {
			return t.PollAfter
		}
	}
	return r.server.opts.PollAfter
}

// runPolled runs the call on a goroutine of its own, so that the handler can
// return first. The call then writes to the log alone (resume.polling-completes).
func (r *reply) runPolled(after time.Duration, release func()) {
	done := make(chan struct{})
	r.server.handlers.enter()
	go func() {
		defer r.server.handlers.leave()
		defer close(done)
		r.run(release)
	}()
	select {
	case <-done:
		return
	case <-time.After(after):
	}
	r.Lock()
	defer r.Unlock()
	if r.answered < len(r.calls) {
		r.begin()
		r.stream.retry()
		// A shutdown waits for the client to come back, even if the call ends first.
		r.server.calls.enter()
		time.AfterFunc(4*retryAfter, r.server.calls.leave)
	}
	r.hangUp()
}

// The methods below need the reply's lock.

func (r *reply) send(message []byte, vital bool) error {
	switch {
	case r.cannotStream:
		return errCannotStream
	case r.mode == ReplyJSON && r.stream == nil && !vital:
		return nil
	}
	r.begin()
	return r.emit(session.Entry{Data: message, Pending: r.pending()})
}

// begin turns the reply into a stream, unless it is one.
func (r *reply) begin() {
	if r.stream != nil {
		return
	}
	r.stream = r.server.openEventStream(r.w)
	if r.timer != nil {
		r.timer.Stop()
	}
	r.timer = time.AfterFunc(r.server.opts.KeepAlive, r.tick)

	if lease := r.from.lease; lease != nil {
		seq, _, err := lease.Append(session.Entry{Pending: r.pending()})
		// Older clients would try to parse the empty data (sse.no-priming-for-old-clients).
		if err == nil && r.from.revision == revPolling {
			r.stream.event(eventID(lease.Name(), seq), nil) // sse.priming-event
		}
	}
	for _, resp := range r.held {
		_ = r.emit(session.Entry{Data: resp.message})
	}
	r.stream.flush()
}

// emit logs a message before it writes it, so that whatever the client has seen
// it can resume from. It fails only if the message has no way to the client.
func (r *reply) emit(e session.Entry) error {
	var id string
	if lease := r.from.lease; lease != nil {
		seq, claimed, err := lease.Append(e)
		switch {
		case claimed:
			return nil // the client has resumed, and gets it there (routing.no-broadcast)
		case err == nil:
			id = eventID(lease.Name(), seq)
		case r.stream.broken:
			return err
		}
	}
	if len(e.Data) > 0 {
		r.stream.event(id, e.Data)
	}
	if !e.Last {
		r.stream.flush()
	}
	if r.stream.broken && r.from.lease == nil {
		return errors.New("the client has gone")
	}
	return nil
}
