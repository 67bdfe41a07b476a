package reference

import "context"

// Prompt describes a prompt to clients.
type Prompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Arguments   []PromptArgument `json:"arguments,omitempty"`
	// Complete suggests values for the arguments.
	Complete Completer `json:"-"`
}

// PromptArgument is one of a prompt's arguments, all of which are strings.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Required    bool   `json:"required,omitzero"`
}

type prompt struct {
	Prompt
	get func(context.Context, *Call, map[string]string) ([]Message, error)
}

// AddPrompt offers a prompt, in place of any of the same name. get runs only with
// every required argument present. AddPrompt panics if the name is missing.
func (s *Server) AddPrompt(p Prompt, get func(ctx context.Context, call *Call, arguments map[string]string) ([]Message, error)) {
	if p.Name == "" {
		panic("reference: a prompt needs a name")
	}
	_ = s.prompts.put(p.Name, &prompt{p, get}, p) // strings always encode
	s.announce(PromptsChanged())
}

// RemovePrompt withdraws a prompt.
func (s *Server) RemovePrompt(name string) {
	if s.prompts.remove(name) {
		s.announce(PromptsChanged())
	}
}

func (s *Server) getPrompt(c *Call) (any, error) {
	p, ok := s.prompts.get(c.request.params.Name)
	if !ok {
		return nil, invalidParams("unknown prompt %q", c.request.params.Name)
	}
	var arguments map[string]string
	if raw := c.request.params.Arguments; raw != nil {
		if failure := decodeParams(raw, &arguments); failure != nil {
			return nil, failure
		}
	}
	for _, argument := range p.Arguments {
		if _, given := arguments[argument.Name]; argument.Required && !given {
			return nil, invalidParams("prompt %q needs the argument %q", p.Name, argument.Name)
		}
	}
	made, err := p.get(c.ctx, c, arguments)
	messages := make([]Message, len(made))
	for i, m := range made {
		messages[i] = Message{m.Role, m.Content.forRevision(c.revision)}
	}
	return &struct {
		Description string    `json:"description,omitzero"`
		Messages    []Message `json:"messages"`
	}{p.Description, messages}, err
}
