package checks

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	. "github.com/mcp-conform/mcp-conform/conformance/internal/engine"
	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// modernRetryChecks are about the second round of a call that asked.
var modernRetryChecks = []*Check{
	{
		ID: "modern.retry-tolerant", Level: Should, Revisions: Modern, Needs: NeedsAskTool,
		Title:  "A retry with an answer missing or to spare gets no error",
		Spec:   "basic/patterns/mrtr#error-handling",
		Method: "Sees a retry of the asking tool served, then retries with no answers, and with one more than was asked for. Neither should get a JSON-RPC error.",
		Why:    "A client may answer only some questions at a time. An error throws the call away, where a new question would let it go on.",
		Legal:  "The tool may ask again, or finish without the answer, in an isError result too. Each retry has a first round of its own, so state may be good for one use.",
		Fix:    "Read from inputResponses only the keys that you need, and return input_required again for each that is missing.",
		Run: func(t *T) {
			s := t.Client(canBeAsked)
			retry := func(edit func(answers Object)) *wire.Exchange {
				params := answersFor(firstRound(t, s))
				answers, asked := params["inputResponses"].(Object)
				if !asked {
					t.Skipf("the asking tool's first result has no inputRequests")
				}
				edit(answers)
				return callAskingTool(t, s, params, nil)
			}
			requireServed(t, retry(func(Object) {}))
			t.Expect(retry(func(answers Object) { clear(answers) })).To(BeServed, "a retry with no answers")
			t.Expect(retry(func(answers Object) {
				answers["mcp-conform-unasked"] = json.RawMessage(`{"action":"decline"}`)
			})).To(BeServed, "a retry with an answer that was not asked for")
		},
	},
	{
		ID: "modern.request-state-bound", Level: Practice, Revisions: Modern, Needs: NeedsAskTool | NeedsTwoUsers,
		Title:  "A requestState serves only the user who was given it",
		Spec:   "basic/patterns/mrtr#server-requirements-basic-workflow",
		Method: "Sees the second user finish a call of the asking tool with a state of its own and fail with a made-up one, then has it retry with the first user's. That call should not finish.",
		Why:    "Whoever reads a state in a log or a proxy could carry on another user's call, with all that the state vouches for.",
		Legal:  "An error and a new question both pass. A state that is the same for both users, or is not read, is skipped. The specification's SHOULD spares state that can do no harm, which cannot be seen from outside, so this is only advice.",
		Fix:    "Put the user's ID under the state's HMAC or AEAD, and refuse a state that was made for another.",
		Run: func(t *T) {
			owner, other := t.Client(canBeAsked), t.Client(canBeAsked, AsOtherUser)
			given, own := firstRound(t, owner), firstRound(t, other)
			if given.Get("requestState").Str == own.Get("requestState").Str {
				t.Skipf("the asking tool keeps no state that differs between two users")
			}
			if !isFinished(callAskingTool(t, other, answersFor(own), nil)) {
				t.Skipf("the asking tool does not finish after one round of answers")
			}
			madeUp := answersFor(own)
			madeUp["requestState"] = "made-up-by-mcp-conform"
			if isFinished(callAskingTool(t, other, madeUp, nil)) {
				t.Skipf("the asking tool finishes whatever its state")
			}
			if x := callAskingTool(t, other, answersFor(given), nil); isFinished(x) {
				t.Given(owner.Exchanges()...).Cite(x).Flagf("a retry with another user's requestState got %v, want it refused", x)
			}
		},
	},
}

// firstRound returns the result of a new call of the asking tool, or ends the check if that asks nothing.
func firstRound(t *T, s *Session) gjson.Result {
	return requireInputRequired(t, callAskingTool(t, s, nil, nil))
}

func isFinished(call *wire.Exchange) bool {
	return call.Served() && failureOf(call.Response()) == "" && call.Response().Get("result.resultType").Str != inputRequired
}

// expectRetryMismatch wants a retry refused for a flaw in its headers, if there is an asking tool whose retries work.
func expectRetryMismatch(t *T, flaw Option, what string) {
	s, retry := t.Client(), retryVerb(t)
	if x := retry.send(s, flaw); x != nil && (x.Served() || !badRequestWith(codeHeaderMismatch).Holds(x) && retry.works(s)) {
		expectMismatch(t, x, retry.name+" "+what)
	}
}
