package reference

import (
	"cmp"
	"context"
	"net/http"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// servePost reads a POST and decides which era, and which session, it belongs to.
func (s *Server) servePost(w http.ResponseWriter, r *http.Request, user User) *refusal {
	out := &reply{server: s, w: w, mode: s.opts.Reply}
	switch json, sse := accepted(r); {
	case !json && !sse:
		return refuse(http.StatusNotAcceptable, "Accept must list application/json and text/event-stream")
	case !json:
		out.mode = ReplySSE
	case !sse:
		out.mode, out.cannotStream = ReplyJSON, true
	}
	body, f := s.readBody(w, r)
	if f != nil {
		return f
	}
	in, failure := s.decode(body)
	if failure != nil {
		writeJSON(w, http.StatusBadRequest, jsonrpc.Failure(in.soleID(), failure))
		return nil
	}

	switch first := &in.messages[0]; {
	case s.isModern(first, header(r, headerRevision)):
		f = s.postModern(out, r, in, user)
	case first.Method == "initialize" && first.IsRequest() && !in.batch:
		f = s.postInitialize(w, r, first, user)
	case s.opts.Stateless:
		f = s.postStateless(out, r, in, user)
	default:
		f = s.postInSession(out, r, in, user)
	}
	if f != nil {
		f.write(w, in.soleID())
	}
	return nil
}

// postInitialize always makes a new ID, whatever the request carries (session.client-id-not-adopted).
func (s *Server) postInitialize(w http.ResponseWriter, r *http.Request, m *message, user User) *refusal {
	record, failure := newRecord(m, user)
	if failure != nil { // session.failed-init-no-session
		return &refusal{http.StatusBadRequest, failure}
	}
	if !s.opts.Stateless {
		var err error
		if record, err = s.openSession(r.Context(), record); err != nil {
			return s.sessionRefusal(err)
		}
		w.Header()[headerSession] = []string{record.ID}
	}
	writeJSON(w, http.StatusOK, s.initializeResponse(m.ID, record.Revision, !s.opts.Stateless))
	return nil
}

func (s *Server) postInSession(out *reply, r *http.Request, in inbound, user User) *refusal {
	id, f := s.sessionID(r)
	if f != nil {
		return f
	}
	// Answers and cancellations have no quota: they are how a full session gets free.
	var quota session.Quota
	if in.hasRequests() {
		quota = session.Quota{Kind: "call", Max: s.opts.Limits.CallsPerSession}
	}
	// A dropped connection does not cancel the call (cancel.disconnect-is-not-cancel).
	lease, err := s.sessions.Hold(context.WithoutCancel(r.Context()), id, user.ID, quota)
	if err != nil {
		return s.sessionRefusal(err)
	}
	from := peer{revision: lease.Record.Revision, user: user, lease: lease}
	if f := s.admit(lease.Context(), in, from); f != nil {
		lease.Release()
		return f
	}
	out.serve(lease.Context(), in, from, lease.Release)
	return nil
}

func (s *Server) postStateless(out *reply, r *http.Request, in inbound, user User) *refusal {
	if f := s.checkRevisionHeader(r); f != nil {
		return f
	}
	from := peer{revision: cmp.Or(header(r, headerRevision), revBatches), user: user}
	if f := s.admit(r.Context(), in, from); f != nil {
		return f
	}
	return s.serveSessionless(context.WithoutCancel(r.Context()), out, in, from)
}

// postModern serves under the request's own context: closing the stream is how
// a client of this era cancels.
func (s *Server) postModern(out *reply, r *http.Request, in inbound, user User) *refusal {
	m := &in.messages[0]
	switch {
	case in.batch || m.Method == "":
		return refuse(http.StatusBadRequest, "revision %s takes one request or notification per POST", revModern)
	case m.IsRequest():
		if failure := s.checkModern(m, r.Header); failure != nil {
			return &refusal{cmp.Or(modernStatus(failure), http.StatusBadRequest), failure}
		}
	}
	return s.serveSessionless(r.Context(), out, in, peer{revision: revModern, user: user})
}

func (s *Server) serveSessionless(ctx context.Context, out *reply, in inbound, from peer) *refusal {
	if s.draining.Load() {
		return s.sessionRefusal(session.ErrClosed)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer context.AfterFunc(s.alive, func() { cancel(session.ErrClosed) })()
	out.serve(ctx, in, from, func() { cancel(nil) })
	return nil
}

// admit checks a batch, and passes on the messages that are owed no response.
func (s *Server) admit(ctx context.Context, in inbound, from peer) *refusal {
	if failure := in.check(from.revision); failure != nil {
		return &refusal{http.StatusBadRequest, failure}
	}
	for i := range in.messages {
		signal, ok := in.messages[i].signal()
		if !ok || from.lease == nil {
			continue
		}
		// The call may be running on another replica.
		signal.Session = from.lease.Record.ID
		if err := s.sessions.Publish(ctx, signal); err != nil {
			return s.sessionRefusal(err)
		}
	}
	return nil
}
