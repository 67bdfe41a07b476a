package reference

import (
	"context"
	"errors"
	"slices"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// Change is news that belongs to no request.
type Change struct{ method, uri string }

// ToolsChanged says that tools/list would now answer differently.
func ToolsChanged() Change { return Change{method: "notifications/tools/list_changed"} }

// PromptsChanged says that prompts/list would now answer differently.
func PromptsChanged() Change { return Change{method: "notifications/prompts/list_changed"} }

// ResourcesChanged says that resources/list would now answer differently.
func ResourcesChanged() Change { return Change{method: "notifications/resources/list_changed"} }

// ResourceUpdated says that a resource has new contents.
func ResourceUpdated(uri string) Change { return Change{"notifications/resources/updated", uri} }

// Broadcast tells every client that wants to know, on every replica: the listen
// streams that asked for the change, and the sessions that have subscribed to the
// resource or, for a list, have ever opened a GET stream.
func (s *Server) Broadcast(ctx context.Context, change Change) error {
	failure := s.tellListeners(ctx, change)
	ids, err := s.sessions.Subscribers(ctx, change.topic())
	for _, id := range ids {
		if err := s.Notify(ctx, id, change); err != nil && !errors.Is(err, session.ErrNotFound) {
			return errors.Join(failure, err)
		}
	}
	return errors.Join(failure, err)
}

// Notify tells one session, subscribed or not. Once it returns nil the message is in
// the log, where it waits for the session's GET stream on whichever replica that opens.
func (s *Server) Notify(ctx context.Context, sessionID string, change Change) error {
	message, err := jsonrpc.Request(nil, change.method, &changeParams{URI: change.uri})
	if err != nil {
		return err
	}
	return s.sessions.Send(ctx, sessionID, message)
}

// Notify tells the caller's own session, as [Server.Notify] does. A caller with
// no session cannot be told apart from others, so then every listen stream that
// asked for the change is told.
func (c *Call) Notify(ctx context.Context, change Change) error {
	if c.lease == nil {
		return c.server.tellListeners(ctx, change)
	}
	return c.server.Notify(ctx, c.SessionID(), change)
}

func (s *Server) tellListeners(ctx context.Context, change Change) error {
	return s.sessions.Publish(ctx, session.Signal{Kind: session.Change, Key: change.method, Data: []byte(change.uri)})
}

// announce broadcasts a change to a list, unless the server is still being set up.
func (s *Server) announce(change Change) {
	if s.serving.Load() {
		if err := s.Broadcast(s.alive, change); err != nil {
			s.opts.Logger.Warn("cannot announce a change", "method", change.method, "error", err)
		}
	}
}

type changeParams struct {
	URI  string     `json:"uri,omitzero"`
	Meta listenMeta `json:"_meta,omitzero"`
}

const (
	topicLists = "lists"

	maxSubscriptions = 1024
	maxURIBytes      = 2048
)

func (c Change) topic() string {
	if c.uri == "" {
		return topicLists
	}
	return "resource " + c.uri
}

// subscribeToLists spares the log the sessions that would never read it.
func (s *Server) subscribeToLists(lease *session.Lease) error {
	if slices.Contains(lease.Record.Subscriptions, topicLists) {
		return nil
	}
	return s.sessions.Update(lease.Context(), lease.Record.ID, func(r *session.Record) error {
		addTopic(r, topicLists)
		return nil
	})
}

func addTopic(r *session.Record, topic string) {
	if !slices.Contains(r.Subscriptions, topic) {
		r.Subscriptions = append(r.Subscriptions, topic)
	}
}

func (s *Server) subscribe(c *Call) (any, error) {
	uri := c.request.params.URI
	if uri == "" || len(uri) > maxURIBytes {
		return nil, invalidParams("uri must have 1 to %d bytes", maxURIBytes)
	}
	return c.updateSession(func(r *session.Record) error {
		if addTopic(r, ResourceUpdated(uri).topic()); len(r.Subscriptions) > maxSubscriptions {
			return invalidParams("a session has at most %d subscriptions", maxSubscriptions)
		}
		return nil
	})
}

func (s *Server) unsubscribe(c *Call) (any, error) {
	if c.request.params.URI == "" {
		return nil, invalidParams("uri is missing")
	}
	topic := ResourceUpdated(c.request.params.URI).topic()
	return c.updateSession(func(r *session.Record) error {
		r.Subscriptions = slices.DeleteFunc(r.Subscriptions, func(t string) bool { return t == topic })
		return nil
	})
}
