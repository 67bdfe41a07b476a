package engine

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/reports"
)

// handshakeLength is how many exchanges open a session.
const handshakeLength = 2

// cleanUp drops the T's streams and deletes every session that it was given,
// on an interrupt too. It returns the T's exchanges, without those DELETEs.
func (t *T) cleanUp() []*wire.Exchange {
	exchanges := t.exchanges()
	deadline := time.Now().Add(t.Grace())
	for _, x := range exchanges {
		if x.Request.RPCMethod() == "initialize" {
			x.AwaitHeaders(time.Until(deadline))
		}
	}
	t.cancel()
	for _, x := range exchanges {
		x.Drop()
	}

	var group errgroup.Group
	group.SetLimit(t.Settings.Parallel)
	ended := endedIDs(exchanges)
	for _, s := range t.allClients() {
		t.keepSpare(s)
		for _, x := range s.trail.Exchanges() {
			id := x.IssuedID()
			isNew := id != x.Request.SessionID() || x.Request.RPCMethod() == "initialize"
			if id == "" || !isNew {
				continue
			}
			t.run.ledger.opened(id, x.Request.URL)
			if ended[id] {
				t.run.ledger.closed(id)
			} else if !t.DeleteRefused {
				group.Go(func() error { t.discard(s, x, id); return nil })
			}
		}
	}
	_ = group.Wait() // discard reports nothing: the checks judge DELETE
	for _, socket := range t.sockets {
		socket.Close()
	}
	return exchanges
}

// endedIDs are those that were deleted, and that were not served afterwards.
func endedIDs(exchanges []*wire.Exchange) map[string]bool {
	ended := map[string]bool{}
	for _, x := range slices.SortedStableFunc(slices.Values(exchanges), wire.ByStart) {
		if x.Request.Method == http.MethodDelete && x.OK() {
			ended[x.Request.SessionID()] = true
		} else if x.Served() {
			ended[x.Request.SessionID()] = false
		}
	}
	return ended
}

// discard deletes a session with the URL and credential that opened it.
func (t *T) discard(s *Session, opening *wire.Exchange, id string) {
	if t.run.ledger.hopeless() {
		return
	}
	request := s.build(http.MethodDelete, "", &draft{version: s.facts.Version, keepCookies: true})
	request.URL, request.Trail = opening.Request.URL, wire.NewTrail()
	request.Header.Set(wire.SessionHeader, id)
	if negotiated := opening.Response().Get("result.protocolVersion").Str; slices.Contains(Handshake, negotiated) {
		request.Header.Set(wire.VersionHeader, negotiated)
	}
	if credential := opening.Request.HeaderValue("Authorization"); credential != "" {
		request.Header.Set("Authorization", credential)
	}
	x := t.run.start(context.WithoutCancel(t.ctx), request)
	t.run.ledger.answered(x.AwaitEnd(t.Patience()) && !x.Throttled())
	x.Drop()
	x.Release()
	if x.OK() || x.Status() == http.StatusNotFound {
		t.run.ledger.closed(id)
	}
}

// keepSpare offers a session to later checks if this one did nothing that could linger in it.
func (t *T) keepSpare(s *Session) {
	plain := func(x *wire.Exchange) bool { return x.Request.Method == http.MethodPost && x.Ended() && !x.Dropped() }
	if exchanges := s.Exchanges(); s.spare && t.verdict.status == reports.Pass && all(exchanges, plain) {
		t.run.mu.Lock()
		defer t.run.mu.Unlock()
		t.run.spares[t.Revision] = append(t.run.spares[t.Revision], s)
	}
}

// takeSpare returns a session that an earlier check left and that still answers, or nil.
func (t *T) takeSpare() *Session {
	t.run.mu.Lock()
	var left *Session
	if spares := t.run.spares[t.Revision]; len(spares) > 0 {
		left, t.run.spares[t.Revision] = spares[len(spares)-1], spares[:len(spares)-1]
	}
	t.run.mu.Unlock()
	if left == nil {
		return nil
	}
	s := t.adopt(&Session{facts: left.facts, trail: left.trail.Fork(handshakeLength)})
	s.greeting.Store(left.Greeting())
	if ping := s.Ping(); !ping.Served() {
		t.supersede(ping)
		return nil
	}
	return s
}

func all[V any](values []V, holds func(V) bool) bool {
	return !slices.ContainsFunc(values, func(value V) bool { return !holds(value) })
}
