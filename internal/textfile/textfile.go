// Package textfile reads files as people save them: with a byte order mark, CRLF or stray YAML separators.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads at most limit bytes of text, in the encoding that its byte order mark names.
func Read(source io.Reader, limit int) ([]byte, error) {
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}

// YAML is a kind of file that holds one YAML document.
type YAML struct {
	MaxBytes int
	// Name and NeedsQuotes word its errors, as in "a baseline" and "a reason that holds a colon".
	Name, NeedsQuotes string
}

// Read returns the file's document, or nil if it has none.
func (y YAML) Read(source io.Reader) (*yaml.Node, error) {
	data, err := Read(source, y.MaxBytes)
	if err != nil {
		return nil, err
	}
	// The YAML library misplaces comments that end in CRLF.
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))))
	var found *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s (indent with plain spaces, and quote %s)", strings.TrimPrefix(err.Error(), "yaml: "), y.NeedsQuotes)
		case document.Content[0].Tag == "!!null":
		case found != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; %s is one document", document.Line, y.Name)
		default:
			found = &document
		}
	}
}
