package checks

import (
	"net/http"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const needsStickyRouting = "the deployment needs routing by session ID, which is legal"

var replicaStreams = []*Check{
	{
		// Alone, since another check's call of the tool may notify every session.
		ID: "replica.push-follows-session", Level: Practice, Revisions: Handshake, Phase: Alone,
		Needs: NeedsSession | NeedsGetStream | NeedsPushTool | NeedsReplicas,
		Title: "A notification finds the stream on another instance", After: []string{sharingCheck},
		Method: "Holds the GET stream on one instance, and calls the pushing tool first there and then on the other. The second call's notification should arrive too, and no more often.",
		Why:    "Behind a balancer that ignores session IDs, the stream and the call land on different instances, and the client misses changes.",
		Legal:  "The notification may come on the call's own stream. Routing by session ID is a legal way to do without this.",
		Fix:    "Publish notifications on a bus that all instances share, and let only the one that holds the stream send them. Or route by Mcp-Session-Id.",
		Run: func(t *T) {
			s := openShared(t)
			stream := s.Listen()
			t.Sleep(t.Settle()) // for what a server says on any new stream
			_, usual := pushAndCount(t, s, stream, OnPrimary)
			if len(usual) == 0 {
				t.Blockedf("routing.push-reaches-session", "the pushing tool sent no notification even on the instance that holds the stream")
			}
			call, got := pushAndCount(t, s, stream, OnReplica)
			switch {
			case len(got) > len(usual):
				t.CiteMessage(got...).Suspectf("a call on the other instance brought %d notifications, want %d as on the first", len(got), len(usual))
			case len(got) > 0:
			case stream.Ended() || !s.Ping().Served():
				t.Inconclusivef("the GET stream or its session ended before the check did")
			default:
				t.Cite(stream, call).Suspectf("a call on the other instance brought no notification within %v: %s", about(t.Patience()), needsStickyRouting)
			}
		},
	},
	{
		ID: "replica.resumes-anywhere", Level: Practice, Revisions: Handshake, Needs: NeedsSession | NeedsEventIDs | NeedsSlowTool | NeedsReplicas,
		Title: "A stream can be resumed on another instance", After: []string{sharingCheck},
		Method: "Drops the slow tool's stream on one instance, lets the tool finish, and resumes on the other. The missed messages and the response should arrive.",
		Why:    "A dropped connection is just when a load balancer picks another instance, and the client then loses the result of its call.",
		Legal:  "Skipped unless sessions are shared and resuming works on one instance. Routing by session ID is a legal way to do without this.",
		Fix:    "Keep the event store where all instances can read it. Or route by Mcp-Session-Id.",
		Run: func(t *T) {
			s := openShared(t)
			call := startSlowCall(t, s, NoResume)
			if _, found := call.AwaitEvent(t.Slow.Took/2, func(e wire.Event) bool { return e.ID != "" }); !found {
				t.Skipf("the slow tool's stream has no event ID early enough to resume from")
			}
			if call.Drop(); call.Response().Exists() {
				t.Skipf(slowToolTooQuick)
			}
			outlastCall(t, s, call)
			resumed := t.Retry(func() *wire.Exchange { return s.Get(OnReplica, WithLastEventID(call.LastEventID())) },
				Outcome{Holds: func(x *wire.Exchange) bool { return x.Status() != http.StatusConflict }})
			awaitInSession(t, s, t.Patience(), resumed.AwaitResponse)
			if !resumed.Response().HasID(call.Request.RPCID()) {
				needLiveSession(t, s)
				t.Cite(call, resumed).Suspectf("resuming on the other instance got %v and not the call's response: %s", resumed, needsStickyRouting)
			}
			if seen := countProgress(call, call) + countProgress(call, resumed); seen < t.Slow.Progress/2 {
				t.Cite(call, resumed).Suspectf("resuming on the other instance brought the response, and only %d of the usual %d progress notifications", seen, t.Slow.Progress)
			}
		},
	},
}

// pushAndCount calls the pushing tool, and returns the notifications that follow on the stream or the call.
func pushAndCount(t *T, s *Session, stream *wire.Exchange, instance Option) (call *wire.Exchange, pushed []wire.Message) {
	isPush := func(m wire.Message) bool { return m.IsNotification() && !m.IsProgress() }
	seen := len(stream.Events())
	isNew := func(m wire.Message) bool { return isPush(m) && (m.From != stream || m.Event >= seen) }
	call = t.Finish(s.StartCall(t.Settings.PushTool, instance))
	if !call.Served() {
		t.Cite(call).Inconclusivef("the call of the pushing tool got %v", call)
	}
	awaitInSession(t, s, t.Patience(), func(limit time.Duration) bool { return wire.AwaitAny(limit, isNew, stream, call).Exists() })
	t.Sleep(t.Settle())
	for _, m := range append(call.Messages(), stream.Messages()...) {
		if isNew(m) {
			pushed = append(pushed, m)
		}
	}
	return call, pushed
}

func countProgress(call, on *wire.Exchange) (count int) {
	for _, m := range on.Messages() {
		if progressOf(call)(m) {
			count++
		}
	}
	return count
}
