package reference

import (
	"slices"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

// The revisions of MCP, named for what each one means to this server. They are
// dates, so they compare as strings.
const (
	revBatches = "2025-03-26" // the only one with batches; assumed when none is named
	revElicit  = "2025-06-18" // adds elicitation and resource links
	revPolling = "2025-11-25" // adds priming and polling; bad arguments become tool errors
	revModern  = "2026-07-28" // no handshake, session, GET stream or resumption
)

func isHandshakeRevision(revision string) bool {
	return revision == revPolling || revision == revElicit || revision == revBatches
}

// negotiate echoes a revision that the server speaks, and otherwise offers its
// newest with a handshake (init.counter-offer-latest, dual.initialize-selects-legacy).
func negotiate(asked string) string {
	revisions := []string{revBatches, revElicit, revPolling}
	if i := slices.Index(revisions, asked); i >= 0 {
		return revisions[i]
	}
	return revPolling
}

// revisions lists what the server speaks, newest first.
func (s *Server) revisions() []string {
	switch s.opts.Eras {
	case ModernOnly:
		return []string{revModern}
	case HandshakeOnly:
		return []string{revPolling, revElicit, revBatches}
	default:
		return []string{revModern, revPolling, revElicit, revBatches}
	}
}

func (s *Server) unsupportedRevision(asked string) *Error {
	e := jsonrpc.Errorf(jsonrpc.UnsupportedVersion, "unsupported protocol version %q: this server speaks %q", asked, s.revisions())
	if s.opts.Eras == HandshakeOnly {
		// A modern code would keep a client of both eras from falling back to initialize.
		e.Code = jsonrpc.InvalidRequest
	}
	e.Data = struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{s.revisions(), asked}
	return e
}
