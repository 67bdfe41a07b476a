package checks

import (
	"cmp"
	"slices"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// flawedPing shows that the session's cheapest request is served, and then sends it with a flaw.
func flawedPing(t *T, s *Session, flaws ...Option) *wire.Exchange {
	requireServed(t, s.Ping())
	return s.Ping(flaws...)
}

// servedList is a list method that the session has just been served, or else the
// cheapest method. Some servers answer ping before they look at the session.
func servedList(t *T, s *Session) string {
	if list := t.DeclaredList(); t.Sessions && list != "" && s.Request(list, nil).Served() {
		return list
	}
	requireServed(t, s.Ping())
	return t.Marker
}

// verb is one of the ways to address a session.
type verb struct {
	name string
	send func(s *Session, options ...Option) *wire.Exchange
}

func postOf(method string) verb {
	return verb{"POST " + method, func(s *Session, options ...Option) *wire.Exchange { return s.Request(method, nil, options...) }}
}

// getAndDelete are those of the two that the server offers.
func getAndDelete(t *T) (verbs []verb) {
	if t.GetStream {
		verbs = append(verbs, verb{"GET", (*Session).Get})
	}
	if t.Deletes {
		verbs = append(verbs, verb{"DELETE", (*Session).Delete})
	}
	return verbs
}

// isGranted reports whether a request got its way: a result, a stream, or a 2xx to DELETE.
func isGranted(x *wire.Exchange) bool {
	return (x.OK() || isListening(x)) && !x.Response().IsError()
}

// leave ends a session before its check does, to keep to the session budget.
func leave(t *T, s *Session) {
	if s.ID() == "" || t.Server.Handshake.DeleteRefused {
		return
	}
	version := versionIn(s.Greeting())
	if !slices.Contains(Handshake, version) {
		version = ""
	}
	s.Delete(WithVersion(cmp.Or(version, t.Version)))
}

// versionIn is the protocolVersion in the result of an initialize.
func versionIn(x *wire.Exchange) string { return x.Response().Get("result.protocolVersion").Str }
