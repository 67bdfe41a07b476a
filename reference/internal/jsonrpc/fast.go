package jsonrpc

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/rawjson"
)

// decodeUsual is a fast path for Unmarshal: it reads a request or a notification
// as clients write them, and declines all else. FuzzDecodeUsual holds the two equal.
func decodeUsual(data jsontext.Value) (m Message, ok bool) {
	if data.Kind() != '{' || !data.IsValid(loneSurrogates) {
		return m, false
	}
	for name, value := range rawjson.Members(data) {
		switch string(name) {
		case "jsonrpc":
			m.Version, ok = "2.0", string(value) == `"2.0"`
		case "id":
			m.ID, ok = value, true
		case "method":
			m.Method, ok = rawjson.PlainString(value)
		case "params":
			m.Params, ok = value, true
		default:
			ok = false
		}
		if !ok {
			return Message{}, false
		}
	}
	return m, ok
}
