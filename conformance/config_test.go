package conformance_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-conform/mcp-conform/conformance"
)

const someURL = "http://127.0.0.1:8080/mcp"

func TestValidateNamesTheCause(t *testing.T) {
	for want, config := range map[string]conformance.Config{
		"has no scheme":               {URL: "localhost:8080/mcp?key=hunter2"},
		`the scheme "ws"`:             {URL: "ws://localhost/mcp"},
		"is not valid":                {URL: "http://user:hunter2@localhost:port/"},
		"--replica has no scheme":     {URL: someURL, Replica: "localhost"},
		"is the same as the URL":      {URL: someURL, Replica: someURL + "#second"},
		"a second instance, as":       {URL: someURL, Require: []string{"sessions,shared-sessions"}},
		"--ttl cannot be negative":    {URL: someURL, TTL: -1},
		"give one of them":            {URL: someURL, TTL: 1, FindTTL: 1},
		"given twice":                 {URL: someURL, Token: "hunter2", Header: http.Header{"authorization": {"Bearer hunter2"}}},
		"give the first one's":        {URL: someURL, OtherToken: "hunter2"},
		"same as --token":             {URL: someURL, Token: "hunter2", OtherToken: "hunter2"},
		"no header can carry":         {URL: someURL, Token: "hunter2\nX: y"},
		"no valid name":               {URL: someURL, Header: http.Header{"Bearer hunter2": {""}}},
		"cannot set Mcp-Session-Id":   {URL: someURL, Header: http.Header{"mcp-session-id": {"1"}}},
		`--revision "2024-11-05"`:     {URL: someURL, Revisions: []string{"2024-11-05"}},
		`--only "deleet"`:             {URL: someURL, Only: []string{"delete,deleet"}},
		`--skip "["`:                  {URL: someURL, Skip: []string{"["}},
		"is no valid query":           {URL: someURL, LabelFilter: "MUST &&"},
		"leave no check":              {URL: someURL, Only: []string{"delete"}, Skip: []string{"delete.*"}},
		`--require "speed"`:           {URL: someURL, Require: []string{"speed"}},
		"--ask-tool: the arguments o": {URL: someURL, AskTool: conformance.Tool{Name: "ask", Arguments: []byte("[]")}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

func TestSelected(t *testing.T) {
	config := conformance.Config{
		URL: someURL, Only: []string{"Delete.Then-*, delete.twice-404"}, Skip: []string{"*get*"},
		LabelFilter: "must && session && 2025-06-18", Require: []string{"sessions"},
	}
	selected, err := config.Selected()
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, check := range selected {
		ids = append(ids, check.ID)
	}
	if want := []string{"delete.then-post-404", "require.sessions"}; !slices.Equal(ids, want) {
		t.Errorf("got %q, want %q", ids, want)
	}
}
