package conformance_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcp-conform/mcp-conform/conformance"
)

func TestParseTool(t *testing.T) {
	for text, want := range map[string][2]string{
		"":                       {},
		" slow ":                 {"slow"},
		"slow=":                  {"slow"},
		`slow = {"sum":"1+1=2"}`: {"slow", `{"sum":"1+1=2"}`},
	} {
		tool, err := conformance.ParseTool(text)
		if got := [2]string{tool.Name, string(tool.Arguments)}; err != nil || got != want {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

// Whatever ParseTool accepts, a run accepts too, and can send as the arguments of a call.
func FuzzParseTool(f *testing.F) {
	for _, seed := range []string{"slow", `slow={"ms":500}`, "slow={ms:500}", "slow=[]", "slow=null", `={}`, "slow= \n", "a={}{}", "\xff={\"\xff\":1}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tool, err := conformance.ParseTool(text)
		if refused := (conformance.Config{URL: someURL, SlowTool: tool}).Validate(); (refused == nil) != (err == nil) {
			t.Fatalf("ParseTool said %v, and Validate %v", err, refused)
		}
		if err != nil || len(tool.Arguments) == 0 {
			return
		}
		var object map[string]json.RawMessage
		if json.Unmarshal(tool.Arguments, &object) != nil || object == nil || tool.Name == "" || strings.Contains(tool.Name, "=") {
			t.Errorf("accepted the name %q with the arguments %q", tool.Name, tool.Arguments)
		}
	})
}
