package reference_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcp-conform/mcp-conform/reference"
)

// answers has a reply to each kind of question, with "plum" in it.
var answers = map[string]string{
	"elicitation/create":     `{"action":"accept","content":{"answer":"plum"}}`,
	"roots/list":             `{"roots":[{"uri":"file:///plum"}]}`,
	"sampling/createMessage": `{"role":"assistant","model":"m","content":{"type":"text","text":"plum"}}`,
}

// retry calls a tool again with the state of an earlier round and with one answer.
func (c client) retry(tool string, round *response, key, answer string) *response {
	return c.request("tools/call", fmt.Sprintf(`{"name":%q,"requestState":%s,"inputResponses":{%q:%s}}`, tool, round.at("result.requestState").Raw, key, answer))
}

func TestAskingAtEveryRevision(t *testing.T) {
	for _, revision := range allRevisions {
		for capabilities, method := range map[string]string{
			`{"elicitation":{},"roots":{}}`:            "elicitation/create",
			`{"elicitation":{"url":{}},"roots":{}}`:    "roots/list",
			`{"sampling":{},"elicitation":{"url":{}}}`: "sampling/createMessage",
		} {
			if revision == v0326 && method == "elicitation/create" {
				method = "roots/list"
			}
			bubble(t, revision+" "+capabilities, func(t *testing.T) {
				c := start(t, reference.Options{Reply: reference.ReplyJSON}).connect(revision, capabilities)
				call := c.call("ask", "{}")
				if revision == modern {
					call.want("result.inputRequests.*.method", method)
					call = c.retry("ask", call, call.at("result.inputRequests.@keys.0").Str, answers[method])
				} else {
					question := call.next()
					equal(t, question.Get("method").Str, method)
					c.answer(question, answers[method]).wantStatus(202)
				}
				call.wantIn(text, "plum").want("result.isError", "")
			})
		}
	}
}

func TestQuestions(t *testing.T) {
	asked := func(t *testing.T) (client, *response, gjson.Result) {
		c := start(t, reference.Options{}).open()
		call := c.call("ask", "{}")
		return c, call, call.next()
	}
	bubble(t, "a form with no schema has an empty one", func(t *testing.T) {
		h := start(t, reference.Options{})
		addTool(h, "confirm", func(ctx context.Context, call *reference.Call) (bool, error) {
			answer, err := call.Elicit(ctx, "sure", reference.Form{Message: "Sure?"})
			return answer.Accepted(), err
		})
		c := h.open()
		call := c.call("confirm", "{}")
		question := call.next()
		equal(t, question.Get("params.requestedSchema.[type,properties]").Raw, `["object",{}]`)
		c.answer(question, `{"action":"accept"}`)
		call.want(text, "true")
	})
	bubble(t, "a client is asked only what it offered", func(t *testing.T) {
		h := start(t, reference.Options{Reply: reference.ReplySSE})
		call := h.connect(v1125, "{}").call("ask", "{}")
		equal(t, pluck(call.rest(), "method"), nil)
		call.want("result.isError", "true")
		h.connect(modern, "{}").call("ask", "{}").wantStatus(400).
			want("error.code", "-32021").want("error.data.requiredCapabilities", `{"elicitation":{}}`)
	})
	bubble(t, "another session cannot answer", func(t *testing.T) {
		c, call, question := asked(t)
		c.open().answer(question, answers["elicitation/create"]).wantStatus(202)
		call.wantOpen(true)
		c.answer(question, `{"action":"decline"}`)
		call.wantIn(text, "decline")
	})
	bubble(t, "an answer must fit the form", func(t *testing.T) {
		c, call, question := asked(t)
		c.answer(question, `{"action":"accept","content":{"answer":5}}`)
		call.want("result.isError", "true").wantIn(text, "/answer")
	})
	bubble(t, "a client's error reaches the tool", func(t *testing.T) {
		c, call, question := asked(t)
		c.post(`{"jsonrpc":"2.0","id":` + question.Get("id").Raw + `,"error":{"code":-1,"message":"not now"}}`)
		call.want("result.isError", "true").wantIn(text, "not now")
	})
	bubble(t, "a question that nobody answers is withdrawn", func(t *testing.T) {
		_, call, question := asked(t)
		equal(t, call.next().Get("params.requestId").Raw, question.Get("id").Raw)
		call.wantIn(text, "did not answer elicitation/create within 10m")
	})
}

func TestRounds(t *testing.T) {
	roots := func(name string) string { return `{"roots":[{"uri":"` + name + `"}]}` }
	setUp := func(t *testing.T) (client, *response) {
		h := start(t, reference.Options{Auth: &reference.Auth{Verify: verify}})
		reference.AddTool(h.Server, reference.Tool{Name: "three"}, func(ctx context.Context, call *reference.Call, _ map[string]int) (string, error) {
			a, err := call.Roots(ctx, "a")
			if err != nil {
				return "", fmt.Errorf("wrapped: %w", err)
			}
			b, errB := call.Roots(ctx, "b")
			c, errC := call.Roots(ctx, "c")
			return fmt.Sprint(a, b, c), errors.Join(errB, errC)
		})
		c := h.connect(modern, everyCapability, bearer("ann-1")...)
		return c, c.retry("three", c.call("three", "{}"), "a", roots("A"))
	}
	bubble(t, "earlier answers are carried along, and cannot be replaced", func(t *testing.T) {
		c, round := setUp(t)
		round.want("result.inputRequests.@keys", `["b","c"]`)
		round = c.retry("three", round, "a", roots("changed")).want("result.inputRequests.@keys", `["b","c"]`)
		round = c.retry("three", round, "c", roots("C")).want("result.inputRequests.@keys", `["b"]`)
		c.retry("three", round, "b", roots("B")).want("result.resultType", "complete").want(text, "[{A }] [{B }] [{C }]")
	})
	bubble(t, "state is good for one user, one request and a while", func(t *testing.T) {
		c, round := setUp(t)
		state := round.at("result.requestState").Str
		refused := func(r *response) { r.want("error.code", "-32602").wantIn("error.message", "requestState") }
		for i := range state {
			altered := []byte(state)
			if altered[i] = 'A'; string(altered) != state {
				refused(c.request("tools/call", fmt.Sprintf(`{"name":"three","requestState":%q}`, altered)))
			}
		}
		refused(c.with(bearer("bob-1")...).retry("three", round, "b", roots("B")))
		refused(c.retry("ask", round, "b", roots("B")))
		refused(c.request("tools/call", fmt.Sprintf(`{"name":"three","arguments":{"n":1},"requestState":%q}`, state)))
		pass(10 * time.Minute)
		c.retry("three", round, "b", roots("B")).want("result.resultType", "input_required")
		pass(time.Second)
		refused(c.retry("three", round, "b", roots("B")))
	})
	bubble(t, "a malformed answer fails the request", func(t *testing.T) {
		c, round := setUp(t)
		for _, answer := range []string{`{"roots":5}`, `null`, `7`} {
			c.retry("three", round, "b", answer).want("error.code", "-32602")
		}
	})
}
