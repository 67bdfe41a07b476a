package reference

import (
	"net/http"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

// isModern reports whether a message is to be judged by the rules of the modern
// era. header is its MCP-Protocol-Version, if it has one.
func (s *Server) isModern(m *message, header string) bool {
	if s.opts.Eras != BothEras {
		return s.opts.Eras == ModernOnly
	}
	if named := m.params.Meta.Revision; named != "" && !isHandshakeRevision(named) {
		return true
	}
	return m.Method == "server/discover" || header == revModern && m.Method != "initialize"
}

// checkModern checks what a request carries in place of a handshake. Over stdio there are no headers.
func (s *Server) checkModern(m *message, headers http.Header) *Error {
	meta := &m.params.Meta
	switch {
	case m.Method == "initialize" && meta.Revision == "": // modern.initialize-names-versions
		return s.unsupportedRevision(m.params.ProtocolVersion)
	case m.badParams != nil:
		return m.badParams
	case meta.Revision == "": // modern.meta-required
		return invalidParams("_meta lacks io.modelcontextprotocol/protocolVersion")
	case headers != nil && headers.Get(headerRevision) != meta.Revision: // modern.version-header-checked
		return mismatch("MCP-Protocol-Version")
	case meta.Revision != revModern: // modern.unsupported-version
		return s.unsupportedRevision(meta.Revision)
	case meta.Capabilities.Kind() != '{':
		return invalidParams("_meta lacks the object io.modelcontextprotocol/clientCapabilities")
	case meta.LogLevel != "" && meta.LogLevel.rank() < 0:
		return invalidParams("unknown log level %q", meta.LogLevel)
	case headers != nil:
		return s.checkMirrors(m, headers)
	}
	return nil
}

// modernStatus is the HTTP status that the modern era gives an error, or 0 if it names none.
func modernStatus(e *Error) int {
	switch e.Code {
	case jsonrpc.MethodNotFound: // modern.unknown-method-404
		return http.StatusNotFound
	case jsonrpc.HeaderMismatch, jsonrpc.MissingCapability, jsonrpc.UnsupportedVersion:
		return http.StatusBadRequest
	}
	return 0
}

func (s *Server) discover(*Call) (any, error) {
	return &struct {
		Revisions    []string           `json:"supportedVersions"`
		Capabilities serverCapabilities `json:"capabilities"`
		Instructions string             `json:"instructions,omitempty"`
	}{s.revisions(), capabilities(true), s.opts.Instructions}, nil
}

// trailer is the members that the modern era adds to a result.
type trailer struct {
	ResultType string     `json:"resultType"`
	TTL        *int64     `json:"ttlMs,omitzero"`
	CacheScope string     `json:"cacheScope,omitzero"`
	Meta       resultMeta `json:"_meta"`
}

type resultMeta struct {
	Server       implementation `json:"io.modelcontextprotocol/serverInfo"`
	Subscription jsonrpc.ID     `json:"io.modelcontextprotocol/subscriptionId,omitzero"`
}

// trailerKind selects one of a server's trailers, which are encoded once.
type trailerKind int

const (
	complete      trailerKind = iota
	cacheShared               // the same for every user (modern.cache-hints)
	cachePerUser              // a function made it, and may have looked at who asks
	inputRequired             // see rounds.go
	ownTrailer                // the result has those members already
)

type modernTrailers [ownTrailer][]byte

func (s *Server) newModernTrailers() (encoded modernTrailers) {
	ttl, shared := new(s.opts.CacheTTL.Milliseconds()), "public"
	if s.opts.Auth != nil {
		shared = "private"
	}
	for kind, t := range map[trailerKind]trailer{
		complete:      {ResultType: "complete"},
		cacheShared:   {ResultType: "complete", TTL: ttl, CacheScope: shared},
		cachePerUser:  {ResultType: "complete", TTL: ttl, CacheScope: "private"},
		inputRequired: {ResultType: "input_required"},
	} {
		t.Meta.Server = implementation{s.opts.Name, s.opts.Version}
		encoded[kind], _ = jsonrpc.Marshal(t)
	}
	return encoded
}
