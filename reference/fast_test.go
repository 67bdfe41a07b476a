package reference

import (
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

func FuzzDecodeCall(f *testing.F) {
	for _, seed := range []string{
		`{"name":"echo","arguments":{"text":"a"}}`, `{ "_meta" : {"progressToken":1} , "arguments" : null }`, `{}`, `[]`, `null`,
		`{"name":"\u0061"}`, `{"name":null}`, `{"name":1}`, `{"_meta":null}`, `{"name":"a","_meta":1}`, `{"name":"a","cursor":"b"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !utf8.Valid(data) || !jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true)) {
			return
		}
		var got, want params
		var failure *Error
		if got.decodeCall(data) {
			failure = decodeParams(data, &want)
		}
		if failure != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v (%v)", got, want, failure)
		}
	})
}

func FuzzEncodeResult(f *testing.F) {
	for _, seed := range []string{"", "a", "\"\\\n\x00\x7f<>&\u2028é", "\xff\xed\xa0\x80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, result := range resultsAround(text) {
			got, _ := encodeResult(&result)
			if want, err := jsonrpc.Marshal(&result); err != nil || string(got) != string(want) {
				t.Errorf("got %s, want %s (%v)", got, want, err)
			}
		}
	})
}

// resultsAround returns a result of one text, and one for each field that could be
// set beside it, so that a field which the fast path does not know fails the test.
func resultsAround(text string) []Result {
	plain := func() Result { return Result{Content: []Content{Text(text)}} }
	set := func(field reflect.Value) {
		switch field.Kind() {
		case reflect.Bool:
			field.SetBool(true)
		case reflect.String:
			field.SetString("x")
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		default:
			field.SetBytes([]byte("1"))
		}
	}
	results := []Result{plain(), {}, {Content: []Content{Text(text), Text(text)}}, {Content: []Content{{Type: "text"}}}}
	for i := range reflect.TypeFor[Content]().NumField() {
		r := plain()
		set(reflect.ValueOf(&r.Content[0]).Elem().Field(i))
		results = append(results, r)
	}
	for i := 1; i < reflect.TypeFor[Result]().NumField(); i++ { // after Content
		r := plain()
		set(reflect.ValueOf(&r).Elem().Field(i))
		results = append(results, r)
	}
	return results
}
