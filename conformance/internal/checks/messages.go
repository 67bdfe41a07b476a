package checks

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// messagesOf gathers the messages that match, stream by stream. It ignores exchanges that are nil.
func messagesOf(match func(wire.Message) bool, exchanges ...*wire.Exchange) []wire.Message {
	var found []wire.Message
	for _, x := range exchanges {
		if x == nil {
			continue
		}
		for _, message := range x.Messages() {
			if match(message) {
				found = append(found, message)
			}
		}
	}
	return found
}

// belongingTo matches the responses and the progress of the requests, on whatever stream.
func belongingTo(requests ...*wire.Exchange) func(wire.Message) bool {
	return func(m wire.Message) bool {
		return slices.ContainsFunc(requests, func(x *wire.Exchange) bool {
			return m.IsResponse() && m.HasID(x.Request.RPCID()) || m.IsProgress() && progressOf(x)(m)
		})
	}
}

// sameContent compares JSON by value, since a replay may be encoded anew.
func sameContent(a, b wire.Message) bool { return reflect.DeepEqual(a.Value(), b.Value()) }

// outlineOf tells the answers to different methods apart, and is the same for two answers to one.
func outlineOf(response wire.Message) string {
	if response.IsError() {
		return fmt.Sprint("error ", response.ErrorCode())
	}
	members := response.Get("result").Map()
	delete(members, "_meta")
	return fmt.Sprint(slices.Sorted(maps.Keys(members)))
}

// nameOf names a message in a finding.
func nameOf(m wire.Message) string {
	switch {
	case m.IsResponse():
		return "the response to request " + wire.Excerpt(cmp.Or(m.ID(), "null"))
	case m.IsProgress():
		return fmt.Sprintf("progress %s of the token %s", wire.Excerpt(m.Get("params.progress").Raw), wire.Excerpt(m.Get("params.progressToken").Raw))
	default:
		return wire.Quote(m.Method())
	}
}
