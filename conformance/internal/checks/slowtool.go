package checks

import (
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// startSlowCall returns a call of the slow tool that is under way, with a progress
// token of its own unless an option gives one. It skips the check if the tool is too quick for that.
func startSlowCall(t *T, s *Session, options ...Option) *wire.Exchange {
	const tooQuick = "the slow tool ends too soon: give it arguments that make it take longer"
	if t.Slow.Took < 50*time.Millisecond+3*t.Server.RoundTrip {
		t.Skipf(tooQuick)
	}
	call := s.StartCall(t.Settings.SlowTool, append([]Option{WithProgress("slow-" + t.NextID())}, options...)...)
	// A reply in JSON shows no sign of life, so there the wait has to do.
	call.AwaitMessage(t.Slow.Took/3, func(wire.Message) bool { return true })
	switch {
	case call.Served():
		t.Skipf(tooQuick)
	case call.Response().Exists() || call.Status() != 0 && !call.OK() || call.Err() != nil:
		t.Cite(call).Inconclusivef("the call of the slow tool got %v", t.Finish(call))
	}
	return call
}

// about rounds a time for a message.
func about(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
