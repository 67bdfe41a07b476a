package reference

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

// catalog is one of the server's lists, sorted by key.
type catalog[T any] struct {
	mu      sync.RWMutex
	entries []catalogEntry[T]
}

type catalogEntry[T any] struct {
	key     string
	value   T
	listing jsontext.Value // as a list shows it, encoded once
}

func (c *catalog[T]) search(key string) (int, bool) {
	return slices.BinarySearchFunc(c.entries, key, func(e catalogEntry[T], key string) int { return strings.Compare(e.key, key) })
}

// put adds or replaces an entry.
func (c *catalog[T]) put(key string, value T, listing any) error {
	encoded, err := jsonrpc.Marshal(listing)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i, found := c.search(key)
	if !found {
		c.entries = slices.Insert(c.entries, i, catalogEntry[T]{})
	}
	c.entries[i] = catalogEntry[T]{key, value, encoded}
	return nil
}

func (c *catalog[T]) remove(key string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, found := c.search(key)
	if found {
		c.entries = slices.Delete(c.entries, i, i+1)
	}
	return found
}

func (c *catalog[T]) get(key string) (value T, found bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	i, found := c.search(key)
	if found {
		value = c.entries[i].value
	}
	return value, found
}

func (c *catalog[T]) values() []T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	values := make([]T, len(c.entries))
	for i, e := range c.entries {
		values[i] = e.value
	}
	return values
}

// page is the result of a list method, whose entries go under member. A cursor
// names the entry to go on from, so it holds on any replica and across changes.
func (c *catalog[T]) page(call *Call, member string) (any, error) {
	var from string
	if cursor := call.request.params.Cursor; cursor != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(cursor)
		key, ours := strings.CutPrefix(string(decoded), member+":")
		if from = key; err != nil || !ours { // catalog.bad-cursor
			return nil, invalidParams("invalid cursor")
		}
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	start, _ := c.search(from)
	end := min(start+call.server.opts.PageSize, len(c.entries))
	listings := make([]jsontext.Value, 0, end-start)
	for _, e := range c.entries[start:end] {
		listings = append(listings, e.listing)
	}
	result := map[string]any{member: listings}
	if end < len(c.entries) {
		result["nextCursor"] = base64.RawURLEncoding.EncodeToString([]byte(member + ":" + c.entries[end].key))
	}
	return result, nil
}

func (s *Server) listTools(c *Call) (any, error)     { return s.tools.page(c, "tools") }
func (s *Server) listPrompts(c *Call) (any, error)   { return s.prompts.page(c, "prompts") }
func (s *Server) listResources(c *Call) (any, error) { return s.resources.page(c, "resources") }
func (s *Server) listTemplates(c *Call) (any, error) {
	return s.templates.page(c, "resourceTemplates")
}
