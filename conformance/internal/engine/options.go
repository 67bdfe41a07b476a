package engine

import (
	"maps"
	"net/http"
	"strings"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// Object is a free-form JSON object.
type Object = map[string]any

// The keys of a modern request's _meta.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
)

// Option changes one request or, given to Open or Client, every request of that client.
type Option func(*draft)

// draft is a request before it is built. By default it is wholly valid.
type draft struct {
	id           string
	version      string
	capabilities Object
	meta         Object
	withoutMeta  []string
	replica      bool
	otherUser    bool
	anonymous    bool
	keepCookies  bool
	noResume     bool
	silent       bool
	edits        []func(*wire.Request)
}

// Edit changes the request last of all, when its headers and body are complete.
func Edit(change func(request *wire.Request)) Option {
	return func(d *draft) { d.edits = append(d.edits, change) }
}

// Both applies two options.
func Both(first, second Option) Option { return func(d *draft) { first(d); second(d) } }

// WithHeader sets a header, whose name goes out as it is spelt here.
func WithHeader(name, value string) Option {
	return Edit(func(r *wire.Request) {
		removeHeader(r.Header, name)
		r.Header[name] = []string{value}
	})
}

// WithoutHeader leaves a header out.
func WithoutHeader(name string) Option {
	return Edit(func(r *wire.Request) { removeHeader(r.Header, name) })
}

func removeHeader(header http.Header, name string) {
	maps.DeleteFunc(header, func(key string, _ []string) bool { return strings.EqualFold(key, name) })
}

// WithSessionID sends another ID than the session's own.
func WithSessionID(id string) Option { return WithHeader(wire.SessionHeader, id) }

// WithLastEventID makes a GET resume a stream.
func WithLastEventID(id string) Option { return WithHeader(wire.LastEventIDHeader, id) }

// WithID sets the JSON-RPC id, as JSON text: `"a"` or `7`.
func WithID(id string) Option { return func(d *draft) { d.id = id } }

// WithVersion is the version that initialize asks for, or that any other request states in its header and _meta.
func WithVersion(version string) Option { return func(d *draft) { d.version = version } }

// WithCapabilities declares client capabilities, in initialize or in a modern request's _meta. The default is none.
func WithCapabilities(capabilities Object) Option {
	return func(d *draft) { d.capabilities = capabilities }
}

// WithMeta sets a member of params._meta.
func WithMeta(key string, value any) Option { return func(d *draft) { d.meta[key] = value } }

// WithoutMeta leaves a member of params._meta out.
func WithoutMeta(key string) Option {
	return func(d *draft) { d.withoutMeta = append(d.withoutMeta, key) }
}

// WithProgress asks for progress under a token, a string or an integer.
func WithProgress[Token string | int](token Token) Option { return WithMeta("progressToken", token) }

// Over sends the request on a socket from T.NewConnection.
func Over(connection *wire.Connection) Option {
	return Edit(func(r *wire.Request) { r.Connection = connection })
}

// The options that take no argument.
var (
	WithoutSessionID = WithoutHeader(wire.SessionHeader)
	// Unwatched keeps the passive checks off a request that a gateway may answer in the server's place.
	Unwatched = Edit(func(r *wire.Request) { r.Revision = "" })
	// NoBackoff takes a 429 or 503 as the answer.
	NoBackoff = Edit(func(r *wire.Request) { r.NoBackoff = true })

	OnReplica Option = func(d *draft) { d.replica = true }
	OnPrimary Option = func(d *draft) { d.replica = false }
	// WithoutCredentials and AsOtherUser are Unwatched. On a request in somebody
	// else's session they leave out that client's cookies, which may stand for a login.
	WithoutCredentials Option = func(d *draft) { d.anonymous = true }
	AsOtherUser        Option = func(d *draft) { d.otherUser = true }
	// WithOwnersCookies sends them all the same.
	WithOwnersCookies Option = func(d *draft) { d.keepCookies = true }
	// NoResume leaves a stream closed that the server closes before its response. By default the client polls for it.
	NoResume Option = func(d *draft) { d.noResume = true }
	// Silent leaves the server's pings on this request's stream unanswered.
	Silent Option = func(d *draft) { d.silent = true }
)
