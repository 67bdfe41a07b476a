package reference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

// ErrResourceNotFound is for a template's function to return when a URI fits the
// template and yet names nothing.
var ErrResourceNotFound = errors.New("resource not found")

// Resource describes a resource with a fixed URI.
type Resource struct {
	URI         string `json:"uri"`
	Name        string `json:"name"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	MIMEType    string `json:"mimeType,omitzero"`
}

// Template describes a family of resources by a URI template (RFC 6570).
type Template struct {
	URITemplate string `json:"uriTemplate"`
	Name        string `json:"name"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	MIMEType    string `json:"mimeType,omitzero"`
	// Complete suggests values for the template's variables.
	Complete Completer `json:"-"`
}

type resource struct {
	Resource
	read func(context.Context, *Call) (ResourceContents, error)
}

type template struct {
	Template
	pattern *uritemplate.Template
	read    func(context.Context, *Call, map[string]string) (ResourceContents, error)
}

// AddResource offers a resource, in place of any with the same URI. read may leave
// out the URI and the MIME type. AddResource panics if the URI or the name is missing.
func (s *Server) AddResource(r Resource, read func(ctx context.Context, call *Call) (ResourceContents, error)) {
	if u, err := url.Parse(r.URI); err != nil || u.Scheme == "" || r.Name == "" {
		panic(fmt.Sprintf("reference: resource %q needs an absolute URI and a name", r.URI))
	}
	_ = s.resources.put(r.URI, &resource{r, read}, r) // strings always encode
	s.announce(ResourcesChanged())
}

// AddTemplate offers the resources that fit a template. read gets the variables,
// percent-decoded and as untrusted as any input. AddTemplate panics on a bad template.
func (s *Server) AddTemplate(t Template, read func(ctx context.Context, call *Call, variables map[string]string) (ResourceContents, error)) {
	pattern, err := uritemplate.New(t.URITemplate)
	if err != nil || t.Name == "" {
		panic(fmt.Sprintf("reference: template %q needs a name and RFC 6570 syntax: %v", t.URITemplate, err))
	}
	_ = s.templates.put(t.URITemplate, &template{t, pattern, read}, t)
	s.announce(ResourcesChanged())
}

// RemoveResource withdraws the resource with this URI, or the template with this text.
func (s *Server) RemoveResource(uri string) {
	if s.resources.remove(uri) || s.templates.remove(uri) {
		s.announce(ResourcesChanged())
	}
}

func (s *Server) readResource(c *Call) (any, error) {
	uri := c.request.params.URI
	if uri == "" || len(uri) > maxURIBytes {
		return nil, invalidParams("uri must have 1 to %d bytes", maxURIBytes)
	}
	contents, mimeType, err := s.findAndRead(c, uri)
	if errors.Is(err, ErrResourceNotFound) {
		failure := &Error{Code: jsonrpc.ResourceNotFound, Message: "resource not found", Data: map[string]string{"uri": uri}}
		if c.isModern() { // modern.error-codes
			failure.Code = jsonrpc.InvalidParams
		}
		return nil, failure
	}
	contents.URI, contents.MIMEType = cmp.Or(contents.URI, uri), cmp.Or(contents.MIMEType, mimeType)
	return map[string][]ResourceContents{"contents": {contents}}, err
}

func (s *Server) findAndRead(c *Call, uri string) (contents ResourceContents, mimeType string, err error) {
	if r, ok := s.resources.get(uri); ok {
		contents, err = r.read(c.ctx, c)
		return contents, r.MIMEType, err
	}
	for _, t := range s.templates.values() {
		if match := t.pattern.Match(uri); match != nil {
			variables := map[string]string{}
			for name, value := range match {
				variables[name] = strings.Join(value.V, ",")
			}
			contents, err = t.read(c.ctx, c, variables)
			return contents, t.MIMEType, err
		}
	}
	return ResourceContents{}, "", ErrResourceNotFound
}
