// Package rawjson takes apart JSON that is already known to be valid, without
// reflection or copies. It is what the fast paths of a tools/call are made of.
package rawjson

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Members yields an object's names and values as they are written, but for the names' quotes.
func Members(object jsontext.Value) iter.Seq2[[]byte, jsontext.Value] {
	return func(yield func([]byte, jsontext.Value) bool) {
		for i := skipGap(object, bytes.IndexByte(object, '{')+1); object[i] != '}'; {
			nameEnd := skipString(object, i)
			start := skipGap(object, nameEnd)
			end := skipValue(object, start)
			if !yield(object[i+1:nameEnd-1], object[start:end:end]) {
				return
			}
			i = skipGap(object, end)
		}
	}
}

// PlainString returns the text of a member's value, if that is a string with no escapes.
func PlainString(value jsontext.Value) (string, bool) {
	if value[0] != '"' || bytes.IndexByte(value, '\\') >= 0 {
		return "", false
	}
	return string(value[1 : len(value)-1]), true
}

// The functions below return the place just after what they skip.

func isGap(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func skipGap(data []byte, i int) int {
	for isGap(data[i]) {
		i++
	}
	return i
}

func skipString(data []byte, i int) int {
	for i++; data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i + 1
}

func skipValue(data []byte, i int) int {
	for depth := 0; depth > 0 || !isGap(data[i]) && data[i] != '}'; {
		switch data[i] {
		case '"':
			i = skipString(data, i)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		i++
	}
	return i
}
