package wire

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestMessageKinds(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":1,"result":{}}`:              "result",
		`{"id":1,"result":{},"error":null}`: "result",
		`{"id":null,"error":{"code":1}}`:    "error",
		`{"id":0,"method":"ping"}`:          "request",
		`{"method":"x"}`:                    "notification",
		`{"id":null,"method":"x"}`:          "notification",
		`7`:                                 "",
	} {
		messages, _ := parseMessages(text, Message{})
		m, got := messages[0], ""
		for kind, is := range map[string]bool{"result": m.IsResult(), "error": m.IsError(), "request": m.IsRequest(), "notification": m.IsNotification()} {
			if is {
				got += kind
			}
		}
		if got != want {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
}

func TestIDsCompareByTypeAndValue(t *testing.T) {
	for _, c := range []struct {
		got, sent string
		same      bool
	}{{`1`, `1.0`, true}, {`"\u00e9"`, `"é"`, true}, {`"1"`, `1`, false}, {`null`, `0`, false}, {`""`, ``, false}} {
		messages, _ := parseMessages(`{"id":`+c.got+`}`, Message{})
		if messages[0].HasID(c.sent) != c.same {
			t.Errorf("%s against %s: want %v", c.got, c.sent, c.same)
		}
	}
}

func TestDeepJSONIsALimit(t *testing.T) {
	if _, err := parseMessages(strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000), Message{}); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseMessages(f *testing.F) {
	for _, seed := range []string{``, `{`, `[]`, ` {"id":"a","result":{}} `, `[{"id":1,"error":{"code":-1}},3,[4]]`, `{"method":"\ud800"}`, "{\"id\":\"\xff\"}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		messages, _ := parseMessages(text, Message{})
		want := 0
		var members []json.RawMessage
		if json.Unmarshal([]byte(text), &members) == nil && members != nil {
			want = min(len(members), maxBatch)
		} else if json.Valid([]byte(text)) {
			want = 1
		}
		if len(messages) != want {
			t.Fatalf("got %d messages, want %d", len(messages), want)
		}
		for _, m := range messages {
			if m.IsResult() && m.IsError() || m.IsRequest() && m.IsNotification() {
				t.Errorf("%s is of two kinds", m.Raw)
			}
			// The id is written back as it came, in answers to the server.
			if id := m.ID(); id != "" && !json.Valid([]byte(id)) {
				t.Errorf("the id %q is not JSON", id)
			}
		}
	})
}
