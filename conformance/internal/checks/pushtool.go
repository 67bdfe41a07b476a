package checks

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

const pushToolSilent = "no notification came, and no list was seen to change: check that --push-tool sends one, and name any resource that it updates in its uri argument"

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

// watchedKeys has the sorted keys of each list whose changes the server promises to announce, as far as it can be read in full.
func watchedKeys(t *T, s *Session) map[List][]string {
	keys := map[List][]string{}
	for _, list := range MainLists {
		if !t.Capabilities.Get(list.Capability + ".listChanged").Bool() {
			continue
		}
		if listing := s.ReadList(list, nil); listing.Last().Served() && listing.Limit == "" {
			keys[list] = []string{}
			for _, entry := range listing.Entries {
				keys[list] = append(keys[list], entry.Get(list.Key).Str)
			}
			slices.Sort(keys[list])
		}
	}
	return keys
}

// whatChanged names the resource that the pushing tool was given, or a list that has changed and then stays as it is.
func whatChanged(t *T, s *Session, before map[List][]string) string {
	if uri := pushedURI(t); uri != "" {
		return wire.Quote(uri)
	}
	after, again := watchedKeys(t, s), watchedKeys(t, s)
	for _, list := range MainLists {
		if before[list] != nil && after[list] != nil && !slices.Equal(before[list], after[list]) && slices.Equal(after[list], again[list]) {
			return list.Method
		}
	}
	return ""
}

// pushedURI is the pushing tool's uri argument, if the server takes subscriptions.
func pushedURI(t *T) string {
	if !t.Capabilities.Get("resources.subscribe").Bool() {
		return ""
	}
	return gjson.Get(t.Settings.PushTool.Arguments, "uri").Str
}
