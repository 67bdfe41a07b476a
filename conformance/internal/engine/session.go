package engine

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// Session is one MCP client of the target. It serves for all kinds of server:
// with a stateless one it has no ID, and in the modern era no handshake.
type Session struct {
	t        *T
	facts    *Facts
	trail    *wire.Trail
	defaults []Option
	greeting atomic.Pointer[wire.Exchange]
	pongs    atomic.Int32
	// spare is set on a session that a later check may take over: see T.Open.
	spare bool
}

// Client returns a client that has sent nothing yet.
func (t *T) Client(options ...Option) *Session { return t.ClientAt(t.Facts, options...) }

// ClientAt is Client for another revision than the one under test: t.Server.Handshake, say.
func (t *T) ClientAt(facts *Facts, options ...Option) *Session {
	return t.adopt(&Session{facts: facts, trail: wire.NewTrail(), defaults: options})
}

func (t *T) adopt(s *Session) *Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.t, t.clients = t, append(t.clients, s)
	return s
}

// Open returns a session that has finished its handshake, or ends the check as
// inconclusive. Where sessions cannot be deleted it may be one that an earlier
// check left in order; t.Client().Open() is always new.
func (t *T) Open(options ...Option) *Session {
	if len(options) > 0 || !t.DeleteRefused {
		return t.Client(options...).Open()
	}
	s := t.takeSpare()
	if s == nil {
		s = t.Client().Open()
	}
	s.spare = true
	return s
}

// Open makes the handshake, or ends the check as inconclusive.
func (s *Session) Open() *Session {
	if s.facts.IsModern() {
		return s
	}
	if x := s.Initialize(); !x.Served() {
		s.t.Cite(x).Inconclusivef("could not open a session: initialize got %v", x)
	}
	s.Initialized()
	return s
}

// Switch applies an option to all of the client's later requests, such as OnReplica. No other goroutine may be using it.
func (s *Session) Switch(option Option) { s.defaults = append(slices.Clip(s.defaults), option) }

// ID is the session ID that the first initialize was given, if any.
func (s *Session) ID() string {
	if greeting := s.greeting.Load(); greeting != nil {
		return greeting.IssuedID()
	}
	return ""
}

// Greeting is the first initialize.
func (s *Session) Greeting() *wire.Exchange { return s.greeting.Load() }

// Exchanges are all that the client has made, in order.
func (s *Session) Exchanges() []*wire.Exchange { return s.trail.Exchanges() }

// Initialize sends initialize, with no session ID unless an option adds one, and waits for the reply.
func (s *Session) Initialize(options ...Option) *wire.Exchange {
	d := s.draft(options)
	params := Object{"protocolVersion": d.version, "capabilities": d.capabilities, "clientInfo": clientInfo}
	x := s.start(http.MethodPost, s.encode(cmp.Or(d.id, s.t.NextID()), "initialize", params, d), d)
	s.greeting.CompareAndSwap(nil, x)
	if id := s.t.Finish(x).IssuedID(); id != "" {
		s.t.run.ledger.opened(id, x.Request.URL)
	}
	return x
}

// Initialized sends notifications/initialized.
func (s *Session) Initialized(options ...Option) *wire.Exchange {
	return s.Notify("notifications/initialized", nil, options...)
}

// Ping makes the cheapest request that the server serves, mostly ping or server/discover, and waits for the reply.
func (s *Session) Ping(options ...Option) *wire.Exchange {
	return s.Request(s.facts.Marker, nil, options...)
}

// Request sends a request and waits for its response.
func (s *Session) Request(method string, params Object, options ...Option) *wire.Exchange {
	return s.t.Finish(s.Start(method, params, options...))
}

// Start sends a request and returns at once: see T.Finish.
func (s *Session) Start(method string, params Object, options ...Option) *wire.Exchange {
	d := s.draft(options)
	return s.start(http.MethodPost, s.encode(cmp.Or(d.id, s.t.NextID()), method, params, d), d)
}

// StartCall calls one of the user's tools and returns at once: see T.Finish.
func (s *Session) StartCall(tool Tool, options ...Option) *wire.Exchange {
	return s.Start("tools/call", Object{"name": tool.Name, "arguments": json.RawMessage(tool.Arguments)}, options...)
}

// Notify sends a notification and waits for the reply.
func (s *Session) Notify(method string, params Object, options ...Option) *wire.Exchange {
	d := s.draft(options)
	return s.finishAtHeaders(s.start(http.MethodPost, s.encode("", method, params, d), d))
}

// Answer sends the result, as JSON text, of a request that the server made.
func (s *Session) Answer(request wire.Message, result string, options ...Option) *wire.Exchange {
	return s.finishAtHeaders(s.start(http.MethodPost, resultMessage(request, result), s.draft(options)))
}

// Post sends any text with the headers that are due, and waits for a response or the end of the reply.
func (s *Session) Post(body string, options ...Option) *wire.Exchange {
	return s.t.Finish(s.start(http.MethodPost, body, s.draft(options)))
}

// Delete sends DELETE and waits for the reply. T.Delete also judges it.
func (s *Session) Delete(options ...Option) *wire.Exchange {
	return s.finishAtHeaders(s.start(http.MethodDelete, "", s.draft(options)))
}

// Delete ends a session as a step of a check, which is skipped if the server does not allow that.
func (t *T) Delete(s *Session, options ...Option) *wire.Exchange {
	const refused = "the server does not let clients end sessions: DELETE gets 405"
	if s.facts.DeleteRefused {
		t.Skipf(refused)
	}
	x := s.Delete(options...)
	if x.Status() == http.StatusMethodNotAllowed {
		t.Skipf(refused)
	}
	if !x.OK() {
		t.Cite(x).Blockedf("delete.accepted-or-405", "could not end a session: DELETE got %v", x)
	}
	return x
}

// StartGet sends GET and returns at once.
func (s *Session) StartGet(options ...Option) *wire.Exchange {
	return s.start(http.MethodGet, "", s.draft(options))
}

// Get sends GET and waits for its status. That stays zero, with the request
// still open, on a server that holds a stream's headers back: see Facts.GetHeld.
func (s *Session) Get(options ...Option) *wire.Exchange {
	if s.facts.GetHeld {
		return s.getWithin(s.t.Grace(), options)
	}
	return s.finishAtHeaders(s.StartGet(options...))
}

func (s *Session) getWithin(limit time.Duration, options []Option) *wire.Exchange {
	x := s.StartGet(options...)
	if !x.AwaitHeaders(limit) && !x.Ended() {
		return x
	}
	return s.finishAtHeaders(x)
}

// Listen opens a GET stream as a step of a check, or ends the check as
// inconclusive. It repeats a 409, since a dropped stream takes time to be noticed.
func (s *Session) Listen(options ...Option) *wire.Exchange {
	get := func() *wire.Exchange { return s.Get(options...) }
	if s.facts.GetHeld {
		get = func() *wire.Exchange { return s.getWithin(s.t.Settle(), options) }
	}
	x := s.t.Retry(get, Outcome{Holds: func(x *wire.Exchange) bool { return x.Status() != http.StatusConflict }})
	if held := x.Status() == 0 && !x.Ended(); !held && !OpenAStream.Holds(x) {
		s.t.Cite(x).Inconclusivef("could not open a GET stream: got %v", x)
	}
	return x
}

// finishAtHeaders is T.Finish for a request that is owed no JSON-RPC response: a stream in reply is left open.
func (s *Session) finishAtHeaders(x *wire.Exchange) *wire.Exchange {
	if x.AwaitHeaders(s.t.Settings.Timeout) && x.OK() && x.IsStream() {
		return x
	}
	return s.t.Finish(x)
}
