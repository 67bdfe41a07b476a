package engine

import (
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcp-conform/mcp-conform/conformance/internal/wire"
)

// maxToolPages bounds the search for the user's tools in tools/list.
const maxToolPages = 1000

// probeModern returns nil if the server does not speak the modern era.
func (p *prober) probeModern(patience time.Duration, shakesHands bool) (spoken *Facts, err error) {
	err = p.step(newFacts(July2026), func(t *T) error {
		s := t.Client()
		x := t.finishWithin(patience, s.Start(t.Marker, nil))
		if !discoversModern(x) && (shakesHands || !x.Response().Exists() || !t.servesWithoutDiscovery(s)) {
			return nil
		}
		spoken = t.Facts
		t.Greeting, t.Capabilities, t.RepliesStream = x, x.Response().Get("result.capabilities"), x.IsStream()
		t.ParamHeaders = t.findParamHeaders(s)
		return t.timeSlowTool(s)
	})
	return spoken, err
}

// discoversModern tells a modern server from one that answers server/discover only to name older revisions.
func discoversModern(x *wire.Exchange) bool {
	if !x.Served() {
		return false
	}
	result := x.Response().Get("result")
	if versions := result.Get("supportedVersions"); versions.IsArray() {
		return slices.ContainsFunc(versions.Array(), func(version gjson.Result) bool { return version.Str == July2026 })
	}
	return result.Get("resultType").Exists()
}

// servesWithoutDiscovery finds a marker for a server that refuses initialize and botches server/discover.
func (t *T) servesWithoutDiscovery(s *Session) bool {
	for _, method := range []string{"server/discover", "tools/list", "prompts/list", "resources/list"} {
		if s.Request(method, nil).Response().Get("result.resultType").Exists() {
			t.Marker = method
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
	headers := map[string]http.Header{}
	var params Object
	for page := 0; page < maxToolPages && len(headers) < len(sought); page++ {
		result := s.Request("tools/list", params).Response().Get("result")
		for _, tool := range result.Get("tools").Array() {
			if name := tool.Get("name").Str; sought[name] != "" {
				headers[name] = http.Header{}
				addParamHeaders(tool.Get("inputSchema"), gjson.Parse(sought[name]), headers[name])
			}
		}
		cursor := result.Get("nextCursor")
		if cursor.Type != gjson.String || params["cursor"] == cursor.Str {
			break
		}
		params = Object{"cursor": cursor.Str}
	}
	return headers
}

func (f *Facts) serverInfo() gjson.Result {
	if f.IsModern() {
		return f.Greeting.Response().Get(`result._meta.io\.modelcontextprotocol/serverInfo`)
	}
	return f.Greeting.Response().Get("result.serverInfo")
}
