package schema

import (
	"fmt"
	"net/textproto"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/net/http/httpguts"
)

// Mirror is an argument that clients of the modern era repeat in an HTTP header.
type Mirror struct {
	Header string
	Path   []string
}

// Mirrors finds a schema's x-mcp-header annotations. It fails on one that would
// make clients drop the tool (modern.param-annotations-valid).
func Mirrors(s *jsonschema.Schema) ([]Mirror, error) { return mirrors(s, nil, nil) }

func mirrors(s *jsonschema.Schema, path []string, found []Mirror) ([]Mirror, error) {
	if annotation, ok := s.Extra["x-mcp-header"]; ok {
		name, _ := annotation.(string)
		header := textproto.CanonicalMIMEHeaderKey("Mcp-Param-" + name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("x-mcp-header %q is not an HTTP token", name)
		case !isPrimitive(s):
			return nil, fmt.Errorf("x-mcp-header %q must be on a string, an integer or a boolean", name)
		case slices.ContainsFunc(found, func(m Mirror) bool { return m.Header == header }):
			return nil, fmt.Errorf("x-mcp-header %q is used twice", name)
		}
		found = append(found, Mirror{header, path})
	}
	for name, property := range s.Properties {
		var err error
		if found, err = mirrors(property, append(slices.Clip(path), name), found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func isPrimitive(s *jsonschema.Schema) bool {
	types := slices.DeleteFunc(append([]string{s.Type}, s.Types...), func(t string) bool { return t == "" || t == "null" })
	return len(types) == 1 && slices.Contains([]string{"string", "integer", "boolean"}, types[0])
}
