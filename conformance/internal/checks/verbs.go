package checks

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// everyVerbText names what everyVerb sends, for a check's Method.
const everyVerbText = "each kind of request that the server takes (request, notification, answer, batch, GET, resuming GET, DELETE)"

// verb is one kind of HTTP request. Servers route each by a path of its own, and may forget a guard on any.
type verb struct {
	name string
	// send returns nil if the server gives nothing to make the request from, such as an event ID.
	send func(s *Session, options ...Option) *wire.Exchange
	// proven is set if the check has seen it served.
	proven bool
	// mute is set if a 2xx does not show whether the server acted on it.
	mute bool
	// ends is set for DELETE, whose control is only that the session lives.
	ends bool
}

// everyVerb begins with a request for a method that has been served, and ends with DELETE.
func everyVerb(t *T, method string) []verb { return slices.Concat(posts(t, method), getsAndDelete(t)) }

func posts(t *T, method string) []verb {
	verbs := []verb{{name: "POST " + method, proven: true, send: func(s *Session, options ...Option) *wire.Exchange {
		return s.Request(method, nil, options...)
	}}}
	if t.IsModern() {
		return append(verbs, retryVerb(t))
	}
	// Neither side has used such an id, so these two change nothing.
	unusedID := func() string { return "mcp-conform-unused-" + t.NextID() }
	verbs = append(verbs, verb{name: "a notification", mute: true, send: func(s *Session, options ...Option) *wire.Exchange {
		return s.Notify("notifications/cancelled", Object{"requestId": unusedID()}, options...)
	}})
	if t.Sessions {
		verbs = append(verbs, verb{name: "a client's answer", mute: true, send: func(s *Session, options ...Option) *wire.Exchange {
			return s.Post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"result":{}}`, unusedID()), options...)
		}})
	}
	if t.Version == March2025 {
		verbs = append(verbs, verb{name: "a batch", send: func(s *Session, options ...Option) *wire.Exchange {
			return s.Post(fmt.Sprintf(`[{"jsonrpc":"2.0","id":%s,"method":%q}]`, t.NextID(), method), options...)
		}})
	}
	return verbs
}

// getsAndDelete are those that the server offers.
func getsAndDelete(t *T) (verbs []verb) {
	if t.GetStream {
		verbs = append(verbs, verb{name: "GET", send: (*Session).Get})
	}
	if t.Sessions && t.EventIDs {
		verbs = append(verbs, verb{name: "a resuming GET", send: func(s *Session, options ...Option) *wire.Exchange {
			if id := findEventID(t, s); id != "" {
				return s.Get(append(options, WithLastEventID(id))...)
			}
			return nil
		}})
	}
	if t.Deletes {
		verbs = append(verbs, verb{name: "DELETE", ends: true, send: (*Session).Delete})
	}
	return verbs
}

// retryVerb is the second round of the asking tool. Each has a valid first round of its own, since state may be good for one use.
func retryVerb(t *T) verb {
	return verb{name: "the retry of a tools/call", send: func(s *Session, options ...Option) *wire.Exchange {
		if t.Settings.AskTool.Name == "" {
			return nil
		}
		first := callAskingTool(t, s, nil, nil, canBeAsked).Response().Get("result")
		if first.Get("resultType").Str != inputRequired {
			return nil
		}
		return callAskingTool(t, s, answersFor(first), nil, append(options, canBeAsked)...)
	}}
}

// works is the control: it reports whether the request gets its way without a flaw.
func (v verb) works(s *Session) bool {
	if v.proven {
		return true
	}
	if v.ends {
		return s.Ping().Served()
	}
	x := v.send(s)
	if x == nil {
		return false
	}
	defer x.Drop()
	return isGranted(x)
}

// isGranted reports whether a request got its way: a result, a stream, or a 2xx where no response is due.
func isGranted(x *wire.Exchange) bool {
	switch {
	case x.Request.Method == http.MethodGet:
		return isListening(x) || x.Status() == http.StatusNoContent
	case x.Request.RPCMethod() != "" && x.Request.RPCID() != "":
		return x.Served()
	}
	// A gateway may send its sign-in or block page under 200. Some frameworks call any text HTML.
	isPage := x.MediaType() == "text/html" && strings.Contains(x.Body(), "<")
	return x.OK() && !x.Response().IsError() && !isPage
}

// guard is a flaw that a server should refuse in every kind of request.
type guard struct {
	// flaw completes "GET with ...", and option makes it.
	flaw   string
	option Option
	want   Outcome
	// granted, if set, records the finding for a request that got its way, and reports whether it did so.
	granted func(v verb, x *wire.Exchange) bool
	// excused, if set, reports whether a refusal of the wrong kind is to be let pass.
	excused func(x *wire.Exchange) bool
	// live returns the session for a control, where the one under test will not do.
	live func() *Session
}

// expectOn tries the guard on each verb. A refusal of the wrong kind counts only if the verb works without the flaw.
func (g guard) expectOn(t *T, s *Session, verbs []verb) {
	live := g.live
	if live == nil {
		live = func() *Session { return s }
	}
	for _, v := range verbs {
		var flaw []Option
		if g.option != nil {
			flaw = append(flaw, g.option)
		}
		x := v.send(s, flaw...)
		switch {
		case x == nil || g.want.Holds(x):
		case isGranted(x) && g.granted != nil && g.granted(v, x):
			x.Drop()
		case x.Status() == http.StatusConflict && x.Request.Method == http.MethodGet:
			t.Notef("%s with %s gets 409, so no stream was to be had", v.name, g.flaw)
		case g.excused != nil && g.excused(x):
		case isGranted(x) || v.works(live()):
			t.Expect(x).To(g.want, "%s with %s", v.name, g.flaw)
		}
	}
}

// lesserIfMute gives a milder finding, by t.Warnf or t.Advisef, where the server may have dropped what it took.
func lesserIfMute(t *T, record func(format string, args ...any), flaw, want string) func(verb, *wire.Exchange) bool {
	return func(v verb, x *wire.Exchange) bool {
		if v.mute {
			t.Cite(x)
			record("%s with %s got %v, want %s", v.name, flaw, x, want)
		}
		return v.mute
	}
}
