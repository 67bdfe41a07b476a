package checks

import (
	"time"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// canBeAsked declares whatever the asking tool may need.
var canBeAsked = WithCapabilities(Object{"roots": Object{}, "sampling": Object{}, "elicitation": Object{}})

// isQuestion matches a server request that needs a client capability.
func isQuestion(m wire.Message) bool { return m.IsRequest() && m.Method() != "ping" }

// askedClient is a handshake-era session in which the asking tool can be called.
type askedClient struct {
	*Session
	t *T
	// stream is the GET stream, where a question may come too. It is nil if there is none.
	stream *wire.Exchange
}

// strayMark is an action that no answer of answerTo takes, so it shows in a result whatever was asked.
const strayMark = "cancel"

func openAskedClient(t *T) *askedClient {
	c := &askedClient{Session: t.Open(canBeAsked), t: t}
	if t.GetStream {
		c.stream = c.Listen()
		// Some servers ask for roots as soon as they can, and that is not the tool's question.
		if early := c.stream.AwaitMessage(t.Settle(), isQuestion); early.Exists() {
			c.Answer(early, answerTo(early.Result, "early"))
		}
	}
	return c
}

// ask calls the asking tool, and returns the call and its first question. It ends the check if there is none.
func (c *askedClient) ask() (call *wire.Exchange, question wire.Message) {
	if call, question = c.tryAsk(); isQuestion(question) {
		return call, question
	}
	if !c.t.Sessions {
		c.t.Skipf("the asking tool asked nothing, as is usual on a server with no sessions")
	}
	c.t.Cite(call).Inconclusivef("the asking tool asked nothing: its call got %v", call)
	return nil, wire.Message{}
}

// tryAsk is ask for a check that can do without a question.
func (c *askedClient) tryAsk() (call *wire.Exchange, question wire.Message) {
	seen := 0
	if c.stream != nil {
		seen = len(c.stream.Events())
	}
	call = c.StartCall(c.t.Settings.AskTool)
	question = wire.AwaitAny(c.t.Settings.Timeout, func(m wire.Message) bool {
		if m.From == c.stream {
			return m.Event >= seen && isQuestion(m)
		}
		return isQuestion(m) || m.IsResponse()
	}, call, c.stream)
	if c.mayBeUnprompted(question) {
		if own := c.next(call, question, c.t.Settle()); isQuestion(own) {
			c.Answer(question, answerTo(question.Result, "early"))
			question = own
		}
	}
	return call, question
}

// refuse answers a question with the error by which a client says that its user declined.
func (c *askedClient) refuse(question wire.Message) *wire.Exchange {
	return c.Post(`{"jsonrpc":"2.0","id":` + question.ID() + `,"error":{"code":-1,"message":"Declined"}}`)
}

// askedInstead ends a session and opens one for the asking tool. It returns nil if there is no such tool, or no session.
func askedInstead(t *T, s *Session) *askedClient {
	if t.Settings.AskTool.Name == "" || !t.Sessions {
		return nil
	}
	leave(t, s)
	return openAskedClient(t)
}

// mayBeUnprompted matches a request for roots on the GET stream, which servers send on a timer of their own too.
func (c *askedClient) mayBeUnprompted(m wire.Message) bool {
	return m.Method() == "roots/list" && m.From == c.stream
}

// next returns the call's response or its question after the given one, if either comes in time.
func (c *askedClient) next(call *wire.Exchange, question wire.Message, limit time.Duration) wire.Message {
	return wire.AwaitAny(limit, func(m wire.Message) bool {
		switch {
		case !isQuestion(m):
			return m.IsResponse() && m.From != c.stream
		case c.mayBeUnprompted(m):
			return false
		case m.From == question.From:
			return m.Event > question.Event
		default:
			return m.At.After(question.At) || c.mayBeUnprompted(question) && m.From != c.stream
		}
	}, call, c.stream)
}

// movesOn reports whether a call goes on although this client has not answered its question.
func (c *askedClient) movesOn(call *wire.Exchange, question wire.Message) bool {
	return c.next(call, question, c.t.Settle()).Exists()
}

// conclude answers the question and the few that may follow it, and returns the call once it has ended or hangs.
func (c *askedClient) conclude(call *wire.Exchange, question wire.Message) *wire.Exchange {
	const mostQuestions = 8
	for asked := 0; isQuestion(question) && asked < mostQuestions; asked++ {
		c.Answer(question, answerTo(question.Result, "own"))
		question = c.next(call, question, c.t.Settings.Timeout)
	}
	return call
}

// strayAnswerTo is a harmless answer that holds strayMark.
func strayAnswerTo(question wire.Message) string {
	if question.Method() == "elicitation/create" {
		return JSON(Object{"action": strayMark})
	}
	return answerTo(question.Result, strayMark)
}

// answerTo is a harmless result for a request or an entry of inputRequests. It
// holds the mark where it can, so that the tool's result may show which answer it used.
func answerTo(question gjson.Result, mark string) string {
	switch question.Get("method").Str {
	case "roots/list":
		return JSON(Object{"roots": []Object{{"uri": "file:///nonexistent/" + mark, "name": mark}}})
	case "sampling/createMessage":
		return JSON(Object{"role": "assistant", "model": "none", "stopReason": "endTurn", "content": Object{"type": "text", "text": mark}})
	case "elicitation/create":
		// Accepting could confirm something on the user's behalf.
		return JSON(Object{"action": "decline"})
	default:
		return "{}"
	}
}
