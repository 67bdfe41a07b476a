package checks

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// openForPushes returns a session that has asked for log messages and resource
// updates, since the pushing tool's notification may be either.
func openForPushes(t *T) *Session {
	const mostSubscriptions = 8
	s := t.Client().Open()
	if t.Capabilities.Get("logging").IsObject() {
		s.Request("logging/setLevel", Object{"level": "debug"})
	}
	if t.Capabilities.Get("resources.subscribe").Bool() {
		uris := slices.Concat(
			gjson.Get(t.Settings.PushTool.Arguments, "uri").Array(),
			s.Request("resources/list", nil).Response().Get("result.resources.#.uri").Array())
		for _, uri := range uris[:min(len(uris), mostSubscriptions)] {
			s.Request("resources/subscribe", Object{"uri": uri.String()})
		}
	}
	return s
}

// pushCall is a finished call of the pushing tool, and the streams on which its notification may come.
type pushCall struct {
	*wire.Exchange
	streams []*wire.Exchange
	// earlier is how many events each stream had before the call.
	earlier map[*wire.Exchange]int
}

// callPushTool calls the tool while the GET streams are open. It ends the check if the call fails.
func callPushTool(t *T, s *Session, streams ...*wire.Exchange) pushCall {
	earlier := map[*wire.Exchange]int{}
	for _, stream := range streams {
		earlier[stream] = len(stream.Events())
	}
	call := t.Finish(s.StartCall(t.Settings.PushTool))
	if !call.Served() || call.Response().Get("result.isError").Bool() {
		t.Cite(call).Inconclusivef("the pushing tool failed, with %v: check its name and arguments", call)
	}
	return pushCall{call, append([]*wire.Exchange{call}, streams...), earlier}
}

// caused matches the notifications that the call may have caused.
func (p pushCall) caused(m wire.Message) bool {
	return m.IsNotification() && !m.IsProgress() && m.Event >= p.earlier[m.From]
}

// await returns the first of those notifications, if one comes in time.
func (p pushCall) await(t *T, s *Session, limit time.Duration) (first wire.Message) {
	awaitInSession(t, s, limit, func(step time.Duration) bool {
		first = wire.AwaitAny(step, p.caused, p.streams...)
		return first.Exists() || !slices.ContainsFunc(p.streams, func(x *wire.Exchange) bool { return !x.Ended() })
	})
	return first
}
