package checks

import (
	"net/http"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// The suite never sees the server's clock. It bounds a session's age by when it
// sent and received, so that latency and load can widen a bound but not falsify it.

// ageAtMost is the greatest age that a session can have had when the server answered x.
func ageAtMost(x *wire.Exchange) time.Duration {
	return x.EndedAt().Sub(x.Request.Trail.Exchanges()[0].StartedAt())
}

// lastUse is the latest moment at which the server can have seen a resting session in use.
func lastUse(s *Session) time.Time { return lastExchange(s).EndedAt() }

func lastExchange(s *Session) *wire.Exchange {
	exchanges := s.Exchanges()
	return exchanges[len(exchanges)-1]
}

// hangUp ends a reply that the server leaves open, since that may count as use of the session.
func hangUp(t *T, x *wire.Exchange) *wire.Exchange {
	if !x.AwaitEnd(t.Settle()) {
		x.Drop()
	}
	return x
}

// atRest returns a session once none of its replies is open.
func atRest(t *T, s *Session) *Session {
	for _, x := range s.Exchanges() {
		hangUp(t, x)
	}
	return s
}

// askAlive sends the ping that tells whether a session lives. It ends the check where the answer tells nothing.
func askAlive(t *T, s *Session, options ...Option) *wire.Exchange {
	x := t.AgainIfLost(func() *wire.Exchange { return s.Ping(options...) })
	if x.Throttled() {
		t.Cite(x).Inconclusivef("the server is rate-limited or down: a ping kept getting %v", x)
	}
	return hangUp(t, unlessDown(t, x))
}

// unlessDown ends the run if an odd reply turns out to come from a server that has died.
func unlessDown(t *T, x *wire.Exchange) *wire.Exchange {
	if !x.Served() && !HaveStatus(404, 429, 503).Holds(x) {
		t.ConfirmAlive()
	}
	return x
}

// sweepNow opens a session, since some servers drop expired ones only then. The caller deletes it.
func sweepNow(t *T) *Session {
	s := t.Client()
	s.Initialize(NoBackoff)
	return s
}

// ttlMargin is how long after its TTL a session is first probed.
func ttlMargin(t *T) time.Duration { return 200*time.Millisecond + t.Server.RoundTrip }

// knownTTL is the TTL as stated, or the least that --find-ttl has left possible. It is zero if there is neither.
func knownTTL(t *T) time.Duration {
	if found := t.Profile().TTLMs; found != nil && found.Max > 0 {
		return time.Duration(max(1, found.Min)) * time.Millisecond
	}
	return t.Settings.TTL
}

// mayHaveExpired reports whether a known TTL explains why x was not served.
func mayHaveExpired(t *T, x *wire.Exchange) bool {
	ttl := knownTTL(t)
	return ttl > 0 && ageAtMost(x) >= ttl
}

// graceWithinTTL is T.Grace, cut short where waiting that long would let the check's sessions expire.
func graceWithinTTL(t *T) time.Duration {
	if ttl := knownTTL(t); ttl > 0 {
		return min(t.Grace(), ttl/4)
	}
	return t.Grace()
}

func isNotFound(x *wire.Exchange) bool { return x.Status() == http.StatusNotFound }

// vigil is how a session fared that was kept in use.
type vigil struct {
	// served is the last ping that was, and lost the one that was not. Either may be nil.
	served, lost *wire.Exchange
	// gap is the longest that the session can have been idle before the last ping.
	gap time.Duration
}

// keepInUse pings a session, at gaps that may depend on its age, until it is lost or has been pinged once after done.
func keepInUse(t *T, s *Session, gapAt func(age time.Duration) time.Duration, done <-chan struct{}, options ...Option) (v vigil) {
	for last := false; !last && v.lost == nil; {
		previous := lastExchange(s).StartedAt()
		last = t.SleepUnless(done, time.Until(previous.Add(gapAt(previous.Sub(s.Greeting().StartedAt())))))
		x := askAlive(t, s, options...)
		if v.gap = x.EndedAt().Sub(previous); x.Served() {
			v.served = x
		} else {
			v.lost = x
		}
	}
	return v
}

// lostYoung reports whether the session ended too soon for the TTL to be the cause, even on a coarse clock.
func (v vigil) lostYoung(ttl time.Duration) bool { return v.lost != nil && ageAtMost(v.lost) < ttl*3/4 }

// lostInAGap reports whether the session may have been lost because a ping came late.
func (v vigil) lostInAGap(ttl time.Duration) bool { return v.lost != nil && v.gap > ttl*9/10 }

// roughly rounds a measured time to about three digits.
func roughly(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < time.Minute:
		return d.Round(10 * time.Millisecond)
	default:
		return d.Round(time.Second)
	}
}
