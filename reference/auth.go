package reference

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcp-conform/mcp-conform/reference/internal/jsonrpc"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// Auth makes the server an OAuth protected resource (RFC 9728).
type Auth struct {
	Verify Verifier
	// Resource is the endpoint's public URL. By default it is taken from each
	// request, which is wrong behind a proxy that ends TLS or rewrites paths.
	Resource string
	// AuthorizationServers are the issuers from which clients get their tokens.
	AuthorizationServers []string
	// Scopes are those that clients should ask for.
	Scopes []string
}

// Verifier says whose bearer token this is. It must check that the token was
// issued for this server. It fails with [ErrInvalidToken] (401) or
// [ErrInsufficientScope] (403); any other error means that it could not tell (503).
type Verifier func(ctx context.Context, token string) (User, error)

// The refusals of a Verifier.
var (
	ErrInvalidToken      = errors.New("invalid token")
	ErrInsufficientScope = errors.New("insufficient scope")
)

// User is who sent a request. It is zero on a server with no Auth, and over stdio.
type User struct {
	// ID stays the same when the token is refreshed. Sessions are bound to it.
	ID     string
	Scopes []string
}

// StaticTokens verifies against a fixed map from each user's ID to their token.
func StaticTokens(tokens map[string]string) Verifier {
	// Looking up a digest takes no longer for a guess that is nearly right.
	users := map[[sha256.Size]byte]string{}
	for user, token := range tokens {
		users[sha256.Sum256([]byte(token))] = user
	}
	return func(_ context.Context, token string) (User, error) {
		if user, ok := users[sha256.Sum256([]byte(token))]; ok {
			return User{ID: user}, nil
		}
		return User{}, ErrInvalidToken
	}
}

func (a *Auth) check() error {
	if a == nil {
		return nil
	}
	if a.Verify == nil {
		return errors.New("auth needs a Verify function")
	}
	if u, err := url.Parse(a.Resource); a.Resource != "" && (err != nil || u.Host == "") {
		return fmt.Errorf("the resource %q is not an absolute URL", a.Resource)
	}
	return nil
}

func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) (User, *refusal) {
	a := s.opts.Auth
	if a == nil {
		return User{}, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		a.challenge(w, r, "")
		return User{}, refuse(http.StatusUnauthorized, "a bearer token is required")
	}
	user, err := a.Verify(r.Context(), token)
	switch {
	case err == nil && user.ID != "":
		return user, nil
	case errors.Is(err, ErrInvalidToken):
		a.challenge(w, r, "invalid_token")
		return User{}, refuse(http.StatusUnauthorized, "the bearer token is not valid")
	case errors.Is(err, ErrInsufficientScope):
		a.challenge(w, r, "insufficient_scope")
		return User{}, refuse(http.StatusForbidden, "the bearer token lacks a scope")
	case err == nil:
		s.opts.Logger.Error("token verifier returned a user with no ID")
	default:
		s.opts.Logger.Warn("token verifier failed", "error", strings.ReplaceAll(err.Error(), token, "[token]"))
	}
	return User{}, unavailable("cannot verify tokens at the moment")
}

// challenge tells a client where to learn how to get a token (security.challenge-names-metadata).
func (a *Auth) challenge(w http.ResponseWriter, r *http.Request, code string) {
	metadata := a.resource(r)
	metadata.Path = metadataPath + strings.TrimSuffix(metadata.Path, "/")
	value := fmt.Sprintf("Bearer resource_metadata=%q", metadata)
	if code != "" {
		value += fmt.Sprintf(", error=%q", code)
	}
	if len(a.Scopes) > 0 {
		value += fmt.Sprintf(", scope=%q", strings.Join(a.Scopes, " "))
	}
	w.Header().Set("WWW-Authenticate", value)
}

func (a *Auth) resource(r *http.Request) *url.URL {
	if u, err := url.Parse(a.Resource); err == nil && u.Host != "" {
		return u
	}
	u := &url.URL{Scheme: "http", Host: r.Host, Path: strings.TrimPrefix(r.URL.Path, metadataPath)}
	if r.TLS != nil {
		u.Scheme = "https"
	}
	return u
}

func (a *Auth) serveMetadata(w http.ResponseWriter, r *http.Request) *refusal {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return refuse(http.StatusMethodNotAllowed, "the metadata is read with GET")
	}
	body, _ := jsonrpc.Marshal(struct {
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers,omitempty"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{a.resource(r).String(), a.AuthorizationServers, a.Scopes, []string{"header"}})
	writeJSON(w, http.StatusOK, body)
	return nil
}
