package checks

import (
	"math/rand/v2"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/sessionid"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// madeUpID returns an ID that looks like that of s and was never issued. It skips
// the check where the server's IDs are so short that it might be a stranger's.
func madeUpID(t *T, s *Session) string {
	id, safe := lookalike(t, s)
	if !safe {
		t.Skipf("the server's session IDs vary so little that a made-up one might be somebody's")
	}
	return id
}

func lookalike(t *T, s *Session) (id string, safe bool) {
	return sessionid.Lookalike(s.ID(), t.SampleID, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
}

// refuseAsForged is how a server answers an ID whose signature is wrong.
var refuseAsForged = HaveStatus(400, 401, 403)

// excuseSignedID ends the check if x, sent with a made-up ID, may have been refused for a bad signature.
func excuseSignedID(t *T, s *Session, x *wire.Exchange) {
	if sessionid.MayBeSigned(s.ID(), t.SampleID) && refuseAsForged.Holds(x) {
		t.Inconclusivef("the server's session IDs look signed, so the %d to a made-up one may be for its signature", x.Status())
	}
}
