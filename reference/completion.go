package reference

import "context"

// maxSuggestions is the most that the protocol allows in one result.
const maxSuggestions = 100

// Completer suggests values, best first, for an argument that the user is typing.
type Completer func(ctx context.Context, call *Call, c Completion) ([]string, error)

// Completion is what the user has typed.
type Completion struct {
	Argument, Value string
	// Others are the arguments that have been filled in already.
	Others map[string]string
}

type completeParams struct {
	Ref struct {
		Type string `json:"type"`
		Name string `json:"name"`
		URI  string `json:"uri"`
	} `json:"ref"`
	Argument struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"argument"`
	Context struct {
		Arguments map[string]string `json:"arguments"`
	} `json:"context"`
}

type suggestions struct {
	Values  []string `json:"values"`
	Total   int      `json:"total"`
	HasMore bool     `json:"hasMore"`
}

func (s *Server) complete(c *Call) (any, error) {
	var p completeParams
	if failure := decodeParams(c.request.Params, &p); failure != nil {
		return nil, failure
	}
	var completer Completer
	if prompt, ok := s.prompts.get(p.Ref.Name); ok && p.Ref.Type == "ref/prompt" {
		completer = prompt.Complete
	} else if template, ok := s.templates.get(p.Ref.URI); ok && p.Ref.Type == "ref/resource" {
		completer = template.Complete
	} else if _, ok := s.resources.get(p.Ref.URI); !ok {
		return nil, invalidParams("ref names no prompt, template or resource")
	}
	var values []string
	var err error
	if completer != nil {
		values, err = completer(c.ctx, c, Completion{p.Argument.Name, p.Argument.Value, p.Context.Arguments})
	}
	shown := values[:min(len(values), maxSuggestions)]
	return map[string]suggestions{"completion": {shown, len(values), len(shown) < len(values)}}, err
}
