package reference

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// reply answers one POST. It begins undecided, and becomes one JSON body if the
// responses are ready before anything calls for a stream (see replystream.go).
// A response goes to the reply that its request came with, and is never looked
// up by id (routing.same-id-overlap).
type reply struct {
	server       *Server
	w            http.ResponseWriter
	mode         ReplyMode
	cannotStream bool // the client does not accept SSE
	from         peer
	batch        bool
	calls        []*Call

	turn                  // guards w and all below
	held     []response   // the responses so far, while there is no stream
	answered int          // how many of calls have ended
	stream   *eventStream // nil until the reply becomes a stream
	timer    *time.Timer  // begins the stream, then keeps it alive
	closed   bool         // w may not be touched again
}

// serve runs the requests of in. It calls release when the last has ended, which
// for a call that the client polls is after serve has returned.
func (r *reply) serve(ctx context.Context, in inbound, from peer, release func()) {
	r.from, r.batch, r.turn = from, in.batch, newTurn()
	r.calls = r.server.newCalls(ctx, in, from, r)
	if len(r.calls) == 0 { // http.notification-202
		release()
		r.w.WriteHeader(http.StatusAccepted)
		return
	}
	if from.lease != nil {
		from.lease.Listen(r.receive)
	}
	if after := r.pollAfter(); after > 0 {
		r.runPolled(after, release)
	} else {
		r.run(release)
	}
}

// run takes a batch's requests in turn.
func (r *reply) run(release func()) {
	if !r.calls[0].isListen() {
		r.server.calls.enter()
		defer r.server.calls.leave()
	}
	defer release()
	defer r.close()
	r.watch()
	for _, c := range r.calls {
		r.respond(r.server.dispatch(c))
	}
}

func (r *reply) receive(s session.Signal) {
	for _, c := range r.calls {
		c.receive(s)
	}
}

func (r *reply) respond(resp response) {
	r.Lock()
	defer r.Unlock()
	// Only a stream can end without a response (cancel.no-response).
	wantsStream := r.mode == ReplySSE && r.status(resp) == http.StatusOK || r.mode == ReplyAuto && resp.message == nil
	if wantsStream {
		r.begin()
	}
	r.answered++
	last := r.answered == len(r.calls)
	if r.stream != nil {
		_ = r.emit(session.Entry{Data: resp.message, Pending: r.pending(), Last: last})
		return
	}
	if resp.message == nil {
		resp = r.calls[r.answered-1].fail(errCancelled)
	}
	if r.held = append(r.held, resp); last {
		r.writeHeld()
	}
}

func (r *reply) writeHeld() {
	setWriteDeadline(r.w, time.Now().Add(r.server.opts.Limits.WriteTime))
	writeJSON(r.w, r.status(r.held[0]), joinResponses(r.held, r.batch))
	r.closed = true
}

func (r *reply) status(resp response) int {
	switch {
	case resp.failure == errSessionEnded:
		return http.StatusNotFound
	case resp.failure != nil && r.from.revision == revModern:
		return cmp.Or(modernStatus(resp.failure), http.StatusOK)
	}
	return http.StatusOK
}

// pending lists the ids that are still owed a response, for [orphaned].
func (r *reply) pending() []byte {
	var ids []jsonrpc.ID
	for _, c := range r.calls[r.answered:] {
		ids = append(ids, c.request.ID)
	}
	encoded, _ := jsonrpc.Marshal(ids)
	return encoded
}

func (r *reply) close() {
	r.Lock()
	defer r.Unlock()
	r.hangUp()
}

// hangUp gives the connection back to net/http. It needs the reply's lock.
func (r *reply) hangUp() {
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.stream != nil && !r.closed {
		r.stream.close()
	}
	r.closed = true
}
