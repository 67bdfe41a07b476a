package reference

import (
	"context"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
	"github.com/mcp-conform/mcp-conform/reference/session"
)

// maxIntroduction bounds what an initialize can make the server keep for a session's life.
const maxIntroduction = 16 << 10

// newRecord reads an initialize request.
func newRecord(m *message, user User) (session.Record, *Error) {
	p := &m.params
	switch {
	case m.badParams != nil:
		return session.Record{}, m.badParams
	case p.ProtocolVersion == "" || p.ClientInfo == nil || p.Capabilities.Kind() != '{':
		return session.Record{}, invalidParams("initialize needs protocolVersion, a capabilities object and clientInfo")
	case len(p.Capabilities)+len(p.ClientInfo.Name)+len(p.ClientInfo.Version) > maxIntroduction:
		return session.Record{}, invalidParams("capabilities and clientInfo are larger than %d bytes", maxIntroduction)
	}
	return session.Record{
		Owner:        user.ID,
		Revision:     negotiate(p.ProtocolVersion),
		Client:       *p.ClientInfo,
		Capabilities: []byte(p.Capabilities),
	}, nil
}

func (s *Server) openSession(ctx context.Context, record session.Record) (session.Record, error) {
	err := session.ErrClosed
	if !s.draining.Load() {
		record, err = s.sessions.Create(ctx, record)
	}
	if err != nil {
		s.sessionRefused(err)
		return session.Record{}, err
	}
	s.sessionStarted(record)
	return record, nil
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type serverCapabilities struct {
	Tools       listCapability `json:"tools"`
	Prompts     listCapability `json:"prompts"`
	Resources   listCapability `json:"resources"`
	Logging     struct{}       `json:"logging"`
	Completions struct{}       `json:"completions"`
}

type listCapability struct {
	ListChanged bool `json:"listChanged,omitzero"`
	Subscribe   bool `json:"subscribe,omitzero"`
}

// capabilities declares every list, empty or not, since entries may be added later.
func capabilities(canPush bool) serverCapabilities {
	list := listCapability{ListChanged: canPush}
	return serverCapabilities{Tools: list, Prompts: list, Resources: listCapability{canPush, canPush}}
}

func (s *Server) initializeResponse(id jsonrpc.ID, revision string, canPush bool) []byte {
	result, _ := jsonrpc.Marshal(&struct {
		Revision     string             `json:"protocolVersion"`
		Capabilities serverCapabilities `json:"capabilities"`
		Server       implementation     `json:"serverInfo"`
		Instructions string             `json:"instructions,omitempty"`
	}{revision, capabilities(canPush), implementation{s.opts.Name, s.opts.Version}, s.opts.Instructions})
	return jsonrpc.Response(id, result)
}
