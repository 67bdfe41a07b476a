package reference

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/internal/rawjson"
)

// This file spares the usual tools/call the cost of reflection. Each function
// declines what it does not know, and a fuzz test holds it equal to the plain way.

// decodeCall is a fast path for decodeParams. data is valid JSON.
func (p *params) decodeCall(data jsontext.Value) (ok bool) {
	if data.Kind() != '{' {
		return false
	}
	for name, value := range rawjson.Members(data) {
		switch string(name) {
		case "name":
			p.Name, ok = rawjson.PlainString(value)
		case "arguments":
			p.Arguments, ok = value, true
		case "_meta":
			ok = jsonrpc.Unmarshal(value, &p.Meta) == nil
		default:
			ok = false
		}
		if !ok {
			*p = params{}
			return false
		}
	}
	return true
}

// encodeResult is jsonrpc.Marshal, with a fast path for a tool's result of one text.
func encodeResult(result any) ([]byte, error) {
	r, _ := result.(*Result)
	if r == nil || r.IsError || r.Structured != nil || len(r.Content) != 1 || !r.Content[0].isOnlyText() {
		return jsonrpc.Marshal(result)
	}
	const head, tail = `{"content":[{"type":"text","text":`, `}]}`
	text := *r.Content[0].Text
	encoded := append(make([]byte, 0, len(head+`""`+tail)+len(text)), head...)
	encoded, _ = jsontext.AppendQuote(encoded, text) // it mends what is not UTF-8, as Marshal does
	return append(encoded, tail...), nil
}

func (c *Content) isOnlyText() bool {
	return c.Type == "text" && c.Text != nil && c.Data == nil && c.Resource == nil && c.MIMEType == "" && c.URI == "" && c.Name == ""
}
