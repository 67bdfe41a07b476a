package engine

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// FutureVersion is one that no server supports, and that none can take for a handshake revision.
const FutureVersion = "2099-01-01"

// CodeUnsupportedVersion is the error by which a client knows a modern server.
const CodeUnsupportedVersion = -32022

// probeModern returns nil if the server does not speak the modern era.
func (p *prober) probeModern(patience time.Duration, shakesHands bool) (spoken *Facts, err error) {
	err = p.step(newFacts(July2026), func(t *T) error {
		s := t.Client()
		// The connection stays out of the pool: on an older server, this request may spoil it.
		discover := func() *wire.Exchange {
			return t.finishWithin(patience, s.Start(t.Marker, nil, Over(t.NewConnection())))
		}
		x := discover()
		if isMishap(x) && !x.Throttled() && x.EndedAt().Sub(x.StartedAt()) < t.Grace() {
			x = discover() // one bad moment must not cost a whole era its checks
		}
		if !t.speaksModern(s, x, shakesHands) {
			if isMishap(x) {
				p.note(fmt.Sprintf("server/discover got %v, so the checks of revision %s did not run.", x, July2026))
			}
			return nil
		}
		spoken = t.Facts
		t.Greeting, t.Capabilities, t.RepliesStream = x, x.Response().Get("result.capabilities"), x.IsStream()
		t.weighLists(s)
		t.ParamHeaders = t.findParamHeaders(s)
		return t.timeSlowTool(s)
	})
	return spoken, err
}

// isMishap reports whether a reply says nothing of what the server speaks.
func isMishap(x *wire.Exchange) bool {
	return !x.Served() && (x.Err() != nil || x.Throttled() || x.Status() >= http.StatusInternalServerError)
}

// speaksModern settles the era from the reply to server/discover, and from more requests where that is not enough.
func (t *T) speaksModern(s *Session, discovery *wire.Exchange, shakesHands bool) bool {
	response := discovery.Response()
	versions := response.Get("result.supportedVersions")
	switch {
	case discovery.Served() && HoldsString(versions, July2026):
		return true
	case !response.Exists(), slices.ContainsFunc(Handshake, func(revision string) bool { return HoldsString(versions, revision) }):
		return false
	case !shakesHands:
		return t.findModernMarker(s, discovery)
	case versions.IsArray(), response.ErrorCode() == CodeUnsupportedVersion:
		return false // it knows the revision, and says that it does not serve it
	case !discovery.Served() && discovery.Status() != http.StatusNotFound:
		return false
	default:
		// It may speak both eras and botch only discovery, or be an older server that reads no version at all.
		return s.Ping(WithVersion(FutureVersion)).Response().ErrorCode() == CodeUnsupportedVersion && t.findModernMarker(s, discovery)
	}
}

// HoldsString reports whether a value is an array with the string in it.
func HoldsString(array gjson.Result, want string) bool {
	return array.IsArray() && slices.ContainsFunc(array.Array(), func(member gjson.Result) bool { return member.Str == want })
}

// findModernMarker looks for a request that gets a modern result, on a server whose discovery does not name the revision.
func (t *T) findModernMarker(s *Session, discovery *wire.Exchange) bool {
	isModern := func(x *wire.Exchange) bool { return x.Served() && x.Response().Get("result.resultType").Exists() }
	if isModern(discovery) {
		return true
	}
	for _, list := range MainLists {
		if isModern(s.Request(list.Method, nil)) {
			t.Marker = list.Method
			return true
		}
	}
	return false
}

// findParamHeaders reads the schemas of the user's tools, since a call without its Mcp-Param headers is refused.
func (t *T) findParamHeaders(s *Session) map[string]http.Header {
	sought := map[string]string{}
	for _, tool := range []Tool{t.Settings.AskTool, t.Settings.PushTool, t.Settings.SlowTool} {
		if tool.Name != "" {
			sought[tool.Name] = tool.Arguments
		}
	}
	if len(sought) == 0 {
		return nil
	}
	headers := map[string]http.Header{}
	s.ReadList(ToolList, func(page *wire.Exchange) bool {
		for _, tool := range ToolList.On(page).Array() {
			if name := tool.Get("name").Str; sought[name] != "" {
				headers[name] = http.Header{}
				addParamHeaders(tool.Get("inputSchema"), gjson.Parse(sought[name]), headers[name])
			}
		}
		return len(headers) == len(sought)
	})
	return headers
}

// ServerInfoIn returns what a modern response says of the server that sent it.
func ServerInfoIn(response wire.Message) gjson.Result {
	return response.Get(`result._meta.io\.modelcontextprotocol/serverInfo`)
}

func (f *Facts) serverInfo() gjson.Result {
	if f.IsModern() {
		return ServerInfoIn(f.Greeting.Response())
	}
	return f.Greeting.Response().Get("result.serverInfo")
}
