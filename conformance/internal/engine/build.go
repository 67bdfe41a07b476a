package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
	"github.com/mcp-conform/mcp-conform/internal/version"
)

// maxPongs keeps a flood of pings from drawing a flood of answers.
const maxPongs = 20

var clientInfo = Object{"name": "mcp-conform", "version": version.String()}

func (s *Session) draft(options []Option) *draft {
	d := &draft{version: s.facts.Version, capabilities: Object{}, meta: Object{}}
	for _, option := range slices.Concat(s.defaults, options) {
		option(d)
	}
	return d
}

// firstID is far above the ids that real clients count through, and leaves room below 2^31.
// A server with no sessions cannot tell whose id it is given, so a low one could cancel a user's call.
func firstID() int64 { return 1<<30 + rand.Int64N(1<<29) }

// NextID returns a JSON-RPC id, as JSON text, that no other request of the run has.
func (t *T) NextID() string { return strconv.FormatInt(t.run.lastID.Add(1), 10) }

// encode writes a request or, where id is empty, a notification.
func (s *Session) encode(id, method string, params Object, d *draft) string {
	meta := Object{}
	if s.facts.IsModern() {
		meta = Object{MetaVersion: d.version, MetaCapabilities: d.capabilities, MetaClientInfo: clientInfo}
	}
	maps.Copy(meta, d.meta)
	for _, key := range d.withoutMeta {
		delete(meta, key)
	}
	if len(meta) > 0 {
		whole := Object{"_meta": meta}
		maps.Copy(whole, params)
		params = whole
	}

	body := `{"jsonrpc":"2.0",`
	if id != "" {
		body += `"id":` + id + ","
	}
	body += `"method":` + JSON(method)
	if params != nil {
		body += `,"params":` + JSON(params)
	}
	return body + "}"
}

// JSON encodes a value that a check wrote itself.
func JSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// build makes the request that a correct client would send, and then applies the draft's edits.
func (s *Session) build(method, body string, d *draft) wire.Request {
	settings := s.t.Settings
	request := wire.Request{
		Method: method, URL: settings.URL, Body: body, Header: settings.Header.Clone(),
		Revision: s.facts.Revision, Trail: s.trail,
	}
	if d.replica {
		request.URL = settings.Replica
	}
	header := request.Header
	header.Set("Accept", "application/json, text/event-stream")
	if method == http.MethodGet {
		header.Set("Accept", "text/event-stream")
	}
	if body != "" {
		header.Set("Content-Type", "application/json")
	}
	opening := request.RPCMethod() == "initialize" && !s.facts.IsModern()
	if id := s.ID(); id != "" && !opening {
		header.Set(wire.SessionHeader, id)
	}
	if s.facts.Revision != March2025 && !opening {
		header.Set(wire.VersionHeader, d.version)
	}
	if s.facts.IsModern() {
		s.facts.mirror(body, header)
	}
	s.identify(&request, d)
	for _, edit := range d.edits {
		edit(&request)
	}
	return request
}

// identify gives a request its sender's credential and cookies.
func (s *Session) identify(request *wire.Request, d *draft) {
	if d.anonymous || d.otherUser {
		removeHeader(request.Header, "Authorization")
		request.Revision = ""
	}
	if d.anonymous {
		removeHeader(request.Header, "Cookie")
	} else if d.otherUser {
		request.Header.Set("Authorization", "Bearer "+s.t.Settings.OtherToken)
	}
	if owner := s.draft(nil); (owner.anonymous != d.anonymous || owner.otherUser != d.otherUser) && !d.keepCookies {
		return
	}
	at, _ := url.Parse(request.URL) // validated before the run
	for _, cookie := range s.trail.Cookies(at) {
		(&http.Request{Header: request.Header}).AddCookie(cookie)
	}
}

// start sends a request as a full client: one that answers pings and resumes a stream that the server closes.
func (s *Session) start(method, body string, d *draft) *wire.Exchange {
	s.t.endIfCancelled()
	request, ctx := s.build(method, body, d), s.t.ctx
	sameClient := &draft{version: d.version, replica: d.replica, otherUser: d.otherUser, anonymous: d.anonymous}
	if !s.facts.IsModern() && !d.silent {
		request.OnMessage = func(message wire.Message) { s.pong(message, sameClient) }
	}
	if !s.facts.IsModern() && !d.noResume && request.RPCID() != "" {
		request.Resume = func(origin *wire.Exchange, lastEventID string) wire.Request {
			get := s.buildBeside(origin, http.MethodGet, "", sameClient)
			get.Header.Set(wire.LastEventIDHeader, lastEventID)
			return get
		}
	}
	if request.RPCMethod() == "initialize" {
		// On an interrupt its reply is still needed, to delete the session that it names.
		ctx = context.WithoutCancel(ctx)
	}
	return s.t.run.start(ctx, request)
}

func (s *Session) pong(message wire.Message, d *draft) {
	if message.IsRequest() && message.Method() == "ping" && s.pongs.Add(1) <= maxPongs {
		s.t.run.client.Start(s.t.ctx, s.buildBeside(message.From, http.MethodPost, resultMessage(message, "{}"), d))
	}
}

// buildBeside builds a request in the session of another exchange, even of one that is only now opening it.
func (s *Session) buildBeside(other *wire.Exchange, method, body string, d *draft) wire.Request {
	request := s.build(method, body, d)
	if id := cmp.Or(other.Request.SessionID(), other.IssuedID()); id != "" {
		request.Header.Set(wire.SessionHeader, id)
	}
	return request
}

func resultMessage(request wire.Message, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID(), result)
}
