// Package configfile reads the YAML form of a run's command line.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	formatVersion = 1
	maxBytes      = 1 << 20
)

// Target is what a command line holds besides flags.
type Target struct {
	URL     string
	Command []string
}

// Apply gives the file's values to the flags that have not been set, and fills in what
// given lacks. Its errors name the line, and quote no value, since any may be a secret.
func Apply(path string, flags *pflag.FlagSet, given Target) (Target, error) {
	file, err := os.Open(path)
	if err != nil {
		return given, err
	}
	defer file.Close()
	entries, err := parse(file)
	for i := 0; err == nil && i < len(entries); i++ {
		err = entries[i].apply(flags, &given)
	}
	if err != nil {
		return given, fmt.Errorf("%s: %w", path, err)
	}
	return given, nil
}

// entry is one key of the file, with its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func parse(source io.Reader) ([]entry, error) {
	root, err := onlyDocument(source)
	if err != nil || root == nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: write each setting as "name: value", with a space after the colon`, root.Line)
	}
	var entries []entry
	for pair := range slices.Chunk(root.Content, 2) {
		e := entry{key: strings.ToLower(pair[0].Value), line: pair[0].Line, value: pair[1]}
		if i := slices.IndexFunc(entries, func(other entry) bool { return other.key == e.key }); i >= 0 {
			return nil, e.errorf("is already given on line %d", entries[i].line)
		}
		entries = append(entries, e)
	}
	// The version comes first, since a newer file may have keys that this release does not know.
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key == "version" }); i >= 0 {
		if version, _ := strconv.Atoi(entries[i].value.Value); version != formatVersion {
			return nil, entries[i].errorf("must be %d: a newer file needs a newer mcp-conform", formatVersion)
		}
		entries = slices.Delete(entries, i, i+1)
	}
	return entries, nil
}

// onlyDocument returns nil for a file with nothing in it.
func onlyDocument(source io.Reader) (root *yaml.Node, err error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxBytes {
		return nil, errors.New("larger than the limit of 1 MiB")
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s (indent with plain spaces, and quote a value that holds a colon or a brace)",
				strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; a config file is one document", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %.40s %s", e.line, e.key, fmt.Sprintf(format, args...))
}
