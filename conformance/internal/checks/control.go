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

// requireServed ends the check unless a request with no flaw was served.
func requireServed(t *T, x *wire.Exchange) {
	if !x.Served() {
		t.Cite(x).Inconclusivef("a valid %s got %v", x.Request.RPCMethod(), x)
	}
}
