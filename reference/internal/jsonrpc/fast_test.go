package jsonrpc

import (
	"reflect"
	"testing"
	"unicode/utf8"
)

const usualCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a\n"}}}`

func TestUsualCallTakesTheFastPath(t *testing.T) {
	if _, ok := decodeUsual([]byte(usualCall)); !ok {
		t.Error("it was declined")
	}
}

func FuzzDecodeUsual(f *testing.F) {
	for _, seed := range []string{
		usualCall, `{}`, ` { "method" : "a" , "id" : "\u0062" , "params" : [ 1 ] } `,
		`{"jsonrpc":"2.0","id":null,"method":"a","params":null}`, `{"method":null}`, `{"method":"a\/b"}`, `{"jsonrpc":2.0}`,
		`{"id":1,"id":2}`, `{"id":1,"\u0069d":2}`, `{"ID":1}`, `{"params":{"a":1,"a":2}}`, `{"id":"\ud83d"}`, `{"id":1}{}`, `{"id":1`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, ok := decodeUsual(data)
		if !ok || !utf8.Valid(data) { // Decode refuses those first
			return
		}
		var want Message
		if err := Unmarshal(data, &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v (%v)", got, want, err)
		}
	})
}
