package checks

import (
	"slices"
	"time"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// resumeTwice returns a call that was dropped and resumed twice while it ran, or skips the check.
func resumeTwice(t *T, s *Session) *droppedCall {
	// A slow moment can use up the tool's time.
	for range 3 {
		call := dropSlowCall(t, s)
		call.resume().AwaitMessage(t.Slow.Took/4, belongingTo(call.post()))
		call.last().Drop()
		switch response := call.last().Response(); {
		case reportsCancellation(response):
			t.Skipf("the server stops a call whose connection is dropped")
		case !response.Exists() && call.resume().StartedAt().Sub(call.post().StartedAt()) < t.Slow.Took*9/10:
			return call
		}
		call.last().Drop()
	}
	t.Skipf(slowToolTooQuick)
	return nil
}

// pushBesideCall calls the pushing tool until its notification does not come on the call's own stream, or skips the check.
// It returns the notification if that comes on one of the streams in time.
func pushBesideCall(t *T, s *Session, limit time.Duration, streams ...*wire.Exchange) (pushCall, wire.Message) {
	// Some servers take whichever stream is ready first.
	for range 8 {
		push := callPushTool(t, s, streams...)
		if notification := push.await(t, s, limit); !push.Find(push.caused).Exists() {
			return push, notification
		}
	}
	t.Skipf("the pushing tool notifies on its own call's stream")
	return pushCall{}, wire.Message{}
}

func eventIDOf(m wire.Message) string { return m.From.Events()[m.Event].ID }

// readMostProgress hangs up on the slow tool shortly before its end, and returns the progress that had event IDs.
func readMostProgress(t *T, s *Session) (call *wire.Exchange, seen []wire.Message) {
	if !t.Slow.Streamed {
		t.Skipf(slowToolInJSON)
	}
	call, count := callSlowTool(t, s), 0
	call.AwaitMessage(t.Slow.Took+t.Patience(), func(m wire.Message) bool {
		if progressOf(call)(m) {
			count++
		}
		return m.IsResponse() || count >= max(1, t.Slow.Progress-1)
	})
	call.Drop()
	seen = messagesOf(progressOf(call), call)
	// Equal notifications could not be told from a repeat.
	distinct := len(slices.CompactFunc(slices.Clone(seen), sameContent)) == len(seen)
	if len(seen) == 0 || !distinct || slices.ContainsFunc(seen, func(m wire.Message) bool { return m.Event < 0 || eventIDOf(m) == "" }) {
		t.Skipf("the slow tool sends no distinct progress notifications with event IDs")
	}
	return call, seen
}

// expectReplayAfter resumes from a message of the call. It returns the replay, and seen with what was new in it.
func expectReplayAfter(t *T, s *Session, call *wire.Exchange, seen []wire.Message, cursor wire.Message) (replayed, known []wire.Message) {
	placeOf := func(m wire.Message) int {
		return slices.IndexFunc(seen, func(first wire.Message) bool { return sameContent(first, m) })
	}
	resumed := getOnceReleased(t, s, WithLastEventID(eventIDOf(cursor)))
	resumed.AwaitMessage(t.Grace(), wire.Message.IsResponse)
	resumed.AwaitEnd(t.Settle())
	resumed.Drop()
	replayed = messagesOf(belongingTo(call), resumed)
	start := placeOf(cursor)
	previous := start
	for _, m := range replayed {
		place := placeOf(m)
		switch {
		case place < 0:
			// A first replay may have had gaps, so the place of a new message says nothing of the order.
			if seen = append(seen, m); cursor.From != call {
				continue
			}
			place = len(seen) - 1
		case place <= start:
			t.CiteMessage(cursor, m).Flagf("resuming after %s brought %s again, want only what followed", nameOf(cursor), nameOf(m))
		case place <= previous:
			t.CiteMessage(m).Flagf("a replay brought %s twice or out of its first order", nameOf(m))
		}
		previous = place
	}
	return replayed, seen
}

// missedProgress returns a progress value that the call lacks, and that the slow tool sends every time.
func missedProgress(t *T, s *Session, call *droppedCall) string {
	values := func(streams ...*wire.Exchange) (all []string) {
		for _, m := range messagesOf(progressOf(streams[0]), streams...) {
			all = append(all, m.Get("params.progress").Raw)
		}
		return all
	}
	got := values(call.legs...)
	if len(got) >= t.Slow.Progress || failureOf(call.last().Response()) != "" {
		return ""
	}
	usual, again := callSlowTool(t, s), callSlowTool(t, s)
	if want := values(t.Finish(usual)); len(want) == t.Slow.Progress && slices.Equal(want, values(t.Finish(again))) {
		// The last may lose a race with the response.
		for _, value := range want[:len(want)-1] {
			if !slices.Contains(got, value) {
				return wire.Excerpt(value)
			}
		}
	}
	return ""
}

// awaitReplay waits until a resumed stream has brought a response or has ended, and keeps a session alive meanwhile.
func awaitReplay(t *T, s *Session, resumed *wire.Exchange) {
	awaitInSession(t, s, t.Grace(), resumed.AwaitResponse)
}

// leaveEvents makes requests whose streams have event IDs, the first ahead of the others, or skips the check.
// It hangs up on the slow tool, so that even a server which forgets what it has delivered has something to replay.
func leaveEvents(t *T, s *Session) (first *wire.Exchange, others []*wire.Exchange) {
	if t.Slow.Streamed && slowToolHelps(t) {
		first, others = dropSlowCall(t, s).post(), []*wire.Exchange{dropSlowCall(t, s).post()}
		outlastCall(t, s, others[0])
	} else {
		first = s.Ping()
	}
	switch {
	case !first.IsStream():
		skipForJSONReplies(t)
	case first.LastEventID() == "":
		t.Skipf("POST streams have no event IDs")
	}
	return first, append(others, s.Ping(), s.Ping())
}
