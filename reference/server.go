package reference

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Server serves MCP. All of its methods, and [AddTool], are safe to call from any
// goroutine, while it serves too.
type Server struct {
	opts     Options
	sessions *session.Manager
	secret   []byte
	trailers modernTrailers

	tools     catalog[*tool]
	prompts   catalog[*prompt]
	resources catalog[*resource]
	templates catalog[*template]
	listeners listeners
	hooks     hookList

	// alive ends at Close, and with it every call and stream that has no session.
	alive    context.Context
	kill     context.CancelCauseFunc
	serving  atomic.Bool // a client may have seen the lists, so changes to them are news
	draining atomic.Bool // no new session is admitted
	closed   atomic.Bool // no request is served
	calls    inFlight    // the requests that Shutdown lets finish
	handlers inFlight    // every HTTP request and stdio connection
}

// New returns a Server with no tools. Close it, or shut it down, when it is no longer needed.
func New(opts Options) (*Server, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	s := &Server{opts: opts.withDefaults(), secret: opts.Backend.Secret}
	if len(s.secret) == 0 {
		s.secret = []byte(rand.Text())
	}
	s.trailers = s.newModernTrailers()
	var err error
	s.sessions, err = session.NewManager(session.Config{
		Backend:  s.opts.Backend,
		Policy:   *s.opts.Policy,
		NewID:    s.opts.NewSessionID,
		OnEnd:    s.sessionEnded,
		OnChange: s.listeners.deliver,
		Logger:   s.opts.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to the bus: %w", err)
	}
	s.alive, s.kill = context.WithCancelCause(context.Background())
	return s, nil
}

// ActiveSessions counts the live sessions, over all replicas.
func (s *Server) ActiveSessions(ctx context.Context) (int, error) { return s.sessions.Count(ctx) }

// Session returns a live session's record without renewing it, or [session.ErrNotFound].
func (s *Server) Session(ctx context.Context, id string) (session.Record, error) {
	return s.sessions.Get(ctx, id)
}

// EndSession ends a session as its client's DELETE would, and reports whether it was live.
func (s *Server) EndSession(ctx context.Context, id string) (bool, error) {
	return s.sessions.Terminate(ctx, id)
}

// Shutdown refuses new sessions, waits until no call is running or ctx ends, and
// then closes the server. It returns the context's error if calls were cut short.
func (s *Server) Shutdown(ctx context.Context) error {
	s.draining.Store(true)
	err := s.calls.wait(ctx)
	s.Close()
	return err
}

// closeGrace is how long Close waits for a tool that ignores its context, or a
// client that has stopped reading.
const closeGrace = 2 * time.Second

// Close cancels every call, ends every stream and refuses all further requests.
// Sessions in the server's own store end; those in Options.Backend live on.
func (s *Server) Close() {
	s.draining.Store(true)
	if !s.closed.Swap(true) {
		s.kill(session.ErrClosed)
		s.sessions.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.handlers.wait(ctx) != nil {
		s.opts.Logger.Warn("closed with requests still running")
	}
}
