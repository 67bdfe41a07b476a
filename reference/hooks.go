package reference

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Hooks are told what a server does. Any may be nil. They run on the goroutine
// that does the work, so they should be quick.
type Hooks struct {
	SessionStarted func(session.Record)
	// SessionEnded is called once per session, on the replica that ended it.
	SessionEnded func(session.Record, session.Reason)
	// SessionRefused gets [session.ErrFull], [session.ErrOwnerFull],
	// [session.ErrClosed] or the error of a store that is down.
	SessionRefused func(error)
	// StreamOpened and StreamClosed bracket each SSE response.
	StreamOpened, StreamClosed func()
	CallFinished               func(CallReport)
}

// CallReport describes a finished request. Method and Tool are "" unless the
// server has one of that name, so they are safe as metric labels.
type CallReport struct {
	Method, Tool string
	Duration     time.Duration
	Outcome      Outcome
}

// Outcome is how a request ended.
type Outcome string

// The kinds of Outcome.
const (
	Succeeded Outcome = "ok"
	Failed    Outcome = "error" // with a JSON-RPC error or a tool's error
	Cancelled Outcome = "cancelled"
)

// Observe adds hooks to those that the server already has.
func (s *Server) Observe(h Hooks) {
	s.hooks.mu.Lock()
	defer s.hooks.mu.Unlock()
	s.hooks.list = append(slices.Clip(s.hooks.list), h)
}

type hookList struct {
	mu   sync.RWMutex
	list []Hooks
}

func (l *hookList) all() []Hooks {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.list
}

// debug allocates nothing while its level is off, unlike Logger.Debug.
func (s *Server) debug(message string, attrs ...slog.Attr) {
	s.opts.Logger.LogAttrs(context.Background(), slog.LevelDebug, message, attrs...)
}

func (s *Server) sessionStarted(r session.Record) {
	s.debug("session started", slog.String("session", session.ShortID(r.ID)),
		slog.String("revision", r.Revision), slog.String("client", r.Client.Name), slog.String("user", r.Owner))
	for _, h := range s.hooks.all() {
		if h.SessionStarted != nil {
			h.SessionStarted(r)
		}
	}
}

func (s *Server) sessionEnded(e session.Ended) {
	s.debug("session ended", slog.String("session", session.ShortID(e.Record.ID)), slog.String("reason", string(e.Reason)))
	for _, h := range s.hooks.all() {
		if h.SessionEnded != nil {
			h.SessionEnded(e.Record, e.Reason)
		}
	}
}

func (s *Server) sessionRefused(why error) {
	s.debug("session refused", slog.Any("error", why))
	for _, h := range s.hooks.all() {
		if h.SessionRefused != nil {
			h.SessionRefused(why)
		}
	}
}

// streamOpened returns the hooks that were told, which are the ones owed streamClosed.
func (s *Server) streamOpened() []Hooks {
	hooks := s.hooks.all()
	for _, h := range hooks {
		if h.StreamOpened != nil {
			h.StreamOpened()
		}
	}
	return hooks
}

func streamClosed(hooks []Hooks) {
	for _, h := range hooks {
		if h.StreamClosed != nil {
			h.StreamClosed()
		}
	}
}

func (s *Server) callFinished(report CallReport) {
	for _, h := range s.hooks.all() {
		if h.CallFinished != nil {
			h.CallFinished(report)
		}
	}
}
