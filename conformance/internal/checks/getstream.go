package checks

import (
	"net/http"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// listenIfOffered opens the GET stream, or returns nil on a server that has none.
func listenIfOffered(t *T, s *Session) *wire.Exchange {
	if !t.GetStream {
		return nil
	}
	return s.Listen()
}

// isListening reports whether a GET was accepted, counting one whose headers are held back.
func isListening(x *wire.Exchange) bool { return OpenAStream.Holds(x) || x.Status() == 0 && !x.Ended() }

// getOnceReleased sends GET, and repeats a 409 for a few seconds, since a dropped stream takes time to be noticed.
// It leaves open a request whose headers are held back.
func getOnceReleased(t *T, s *Session, options ...Option) *wire.Exchange {
	return t.RetryFor(t.Patience(), func() *wire.Exchange {
		x := s.StartGet(options...)
		wait := t.Grace()
		if t.GetHeld {
			wait = t.Settle()
		}
		if awaitInSession(t, s, wait, x.AwaitHeaders); !isListening(x) {
			t.Finish(x)
		}
		if x.Status() == http.StatusConflict && t.Settings.TTL > 0 {
			s.Ping() // a refused request may not renew the session
		}
		return x
	}, Outcome{Holds: func(x *wire.Exchange) bool { return x.Status() != http.StatusConflict }})
}
