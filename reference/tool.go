package reference

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcp-conform/mcp-conform/reference/internal/schema"
)

// Tool describes a tool to clients.
type Tool struct {
	Name        string           `json:"name"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Annotations *ToolAnnotations `json:"annotations,omitzero"`
	// Refine may change the schema derived from the input type, or overwrite it:
	// add formats, ranges, enums, defaults or x-mcp-header. All of it is enforced.
	Refine func(input *jsonschema.Schema) `json:"-"`
	// PollAfter overrides Options.PollAfter for this tool.
	PollAfter time.Duration `json:"-"`
}

// ToolAnnotations are hints about what a tool does. Nil leaves a hint at the protocol's default.
type ToolAnnotations struct {
	ReadOnly    *bool `json:"readOnlyHint,omitzero"`
	Destructive *bool `json:"destructiveHint,omitzero"`
	Idempotent  *bool `json:"idempotentHint,omitzero"`
	OpenWorld   *bool `json:"openWorldHint,omitzero"`
}

// Result is the output type of a tool that needs more than text or a typed value.
type Result struct {
	Content    []Content       `json:"content"`
	Structured json.RawMessage `json:"structuredContent,omitzero"`
	IsError    bool            `json:"isError,omitzero"`
}

type tool struct {
	Tool
	InputSchema  *jsonschema.Schema `json:"inputSchema"`
	OutputSchema *jsonschema.Schema `json:"outputSchema,omitzero"`

	validator *schema.Validator
	mirrors   []schema.Mirror
	run       func(c *Call, arguments []byte) (Result, error)
}

// AddTool offers fn as a tool, in place of any of the same name.
//
// In, a struct or a map, gives the input schema: fields are named by their json
// tags, described by their jsonschema tags, and required unless omitempty or
// omitzero. Arguments are validated before fn runs. An Out of type string is sent
// as text and a [Result] as it is; a struct gives an output schema and is sent as
// structured content; anything else is sent as JSON text.
//
// Like http.Handle, AddTool panics on a mistake in the program: a bad name or schema.
func AddTool[In, Out any](s *Server, description Tool, fn func(ctx context.Context, call *Call, in In) (Out, error)) {
	t, err := newTool(description, reflect.TypeFor[In](), reflect.TypeFor[Out]())
	if err == nil {
		t.run = func(c *Call, arguments []byte) (Result, error) {
			var in In
			if err := t.validator.Decode(arguments, &in); err != nil {
				return Result{}, t.badArguments(c, err)
			}
			out, err := fn(c.ctx, c, in)
			if err != nil {
				return Result{}, err
			}
			return t.result(out)
		}
		err = s.tools.put(t.Name, t, t)
	}
	if err != nil {
		panic(fmt.Sprintf("reference: tool %q: %v", description.Name, err))
	}
	s.announce(ToolsChanged())
}

// RemoveTool withdraws a tool. Calls that are running go on.
func (s *Server) RemoveTool(name string) {
	if s.tools.remove(name) {
		s.announce(ToolsChanged())
	}
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`) // catalog.tool-names

func newTool(description Tool, in, out reflect.Type) (t *tool, err error) {
	if t = (&tool{Tool: description}); !toolName.MatchString(t.Name) {
		return nil, errors.New("a name has 1 to 128 ASCII letters, digits, dots, hyphens and underscores")
	}
	if t.InputSchema, err = schema.For(in); err != nil {
		return nil, err
	}
	if t.Refine != nil {
		t.Refine(t.InputSchema)
	}
	if t.InputSchema.Type != "object" {
		return nil, fmt.Errorf("the input must be a struct or a map, not %s", in)
	}
	if out.Kind() == reflect.Pointer {
		out = out.Elem()
	}
	if out.Kind() == reflect.Struct && out != reflect.TypeFor[Result]() {
		if t.OutputSchema, err = schema.For(out); err != nil {
			return nil, err
		} else if t.OutputSchema.Type != "object" { // such as time.Time
			t.OutputSchema = nil
		}
	}
	if t.mirrors, err = schema.Mirrors(t.InputSchema); err != nil {
		return nil, err
	}
	t.validator, err = schema.Compile(t.InputSchema)
	return t, err
}

func (s *Server) callTool(c *Call) (any, error) {
	p := &c.request.params
	t, ok := s.tools.get(p.Name)
	if !ok {
		return nil, invalidParams("unknown tool %q", p.Name)
	}
	c.tool = t.Name
	arguments := p.Arguments
	if arguments == nil || arguments.Kind() == 'n' {
		arguments = []byte("{}")
	} else if arguments.Kind() != '{' {
		return nil, invalidParams("arguments must be an object")
	}

	result, err := t.run(c, arguments)
	if _, protocol := errors.AsType[*Error](err); protocol || errors.Is(err, ErrInputRequired) || err != nil && c.ctx.Err() != nil {
		return nil, err
	} else if err != nil {
		return &Result{Content: []Content{Text(err.Error())}, IsError: true}, nil
	}
	if c.revision < revElicit {
		blocks := make([]Content, len(result.Content))
		for i, block := range result.Content {
			blocks[i] = block.forRevision(c.revision)
		}
		result.Content = blocks
	}
	return &result, nil
}

// badArguments is a protocol error in the older revisions. Later it is a tool
// error, which the model sees and can correct.
func (t *tool) badArguments(c *Call, cause error) error {
	if c.revision < revPolling {
		return invalidParams("invalid arguments for tool %q: %v", t.Name, cause)
	}
	return fmt.Errorf("invalid arguments for tool %q: %w", t.Name, cause)
}

func (t *tool) result(out any) (Result, error) {
	switch out := out.(type) {
	case string:
		return Result{Content: []Content{Text(out)}}, nil
	case Result:
		return out, nil
	case *Result:
		return *cmp.Or(out, &Result{}), nil
	}
	encoded, err := schema.Marshal(out)
	if err != nil {
		return Result{}, fmt.Errorf("cannot encode the output: %w", err)
	}
	result := Result{Content: []Content{Text(string(encoded))}} // for clients that read only text
	if t.OutputSchema != nil {
		if encoded[0] != '{' {
			return Result{}, errors.New("the tool returned no output")
		}
		result.Structured = encoded
	}
	return result, nil
}
