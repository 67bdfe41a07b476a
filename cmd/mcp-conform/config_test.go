package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/reports"
)

// resolveWith takes a config file's text and a command line to what a run would use.
func resolveWith(t *testing.T, text string, args ...string) (target, reportFlags, error) {
	t.Helper()
	t.Setenv("MCP_CONFORM_TOKEN", "")
	t.Setenv("MCP_CONFORM_OTHER_TOKEN", "")
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var flags runFlags
	var reporting reportFlags
	cmd := new(cobra.Command)
	flags.register(cmd)
	reporting.register(cmd)
	if err := cmd.ParseFlags(append([]string{"--config", path}, args...)); err != nil {
		t.Fatal(err)
	}
	resolved, err := flags.resolve(cmd, cmd.Flags().Args())
	return resolved, reporting, err
}

func TestConfigVersion1IsReadHoweverItWasSaved(t *testing.T) {
	t.Setenv("MCP_TOKEN", "a: {b} #c")
	t.Setenv("TENANT", "7")
	data, err := os.ReadFile("testdata/config-v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sample := string(data)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"as it stands":      sample,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":            utf16,
		"document markers":  "---\n" + sample + "\n---\n",
		"other letter case": strings.NewReplacer("url:", "URL:", "ttl:", "TTL:", "true", "Yes", "warn", "WARN").Replace(sample),
		"headers as a list": strings.NewReplacer("  X-Tenant: tenant-${TENANT}", `  - "X-Tenant: tenant-${TENANT}"`, "  X-Template", "  - X-Template").Replace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			got, reporting, err := resolveWith(t, text)
			g.Expect(err).NotTo(HaveOccurred())
			got.config.TLS = nil
			g.Expect(got).To(Equal(target{command: []string{"npm", "start"}, config: conformance.Config{
				URL: "http://127.0.0.1:3000/mcp", Token: "a: {b} #c", Header: http.Header{"X-Tenant": {" tenant-7"}, "X-Template": {" ${literal}"}},
				TTL: 2 * time.Second, FillCap: 50, Long: true, SlowTool: conformance.Tool{Name: "slow", Arguments: []byte(`{"ms":500}`)},
				Require: []string{"sessions", "delete"}, Skip: []string{"http"},
				Timeout: conformance.DefaultTimeout, Parallel: conformance.DefaultParallel, SessionBudget: conformance.DefaultSessionBudget,
			}}))
			g.Expect(reporting.failOn).To(Equal(reports.Warn))
			g.Expect(reporting.destinations).To(ContainElement(And(HaveField("Name", "junit"), HaveField("Path", "reports/junit.xml"))))
		})
	}
}

func TestTheCommandLineBeatsTheConfig(t *testing.T) {
	g := NewWithT(t)
	got, _, err := resolveWith(t, "url: ${UNSET_URL}\ncommand: [a]\nlong: true\nskip: [init, http]\nttl: 1s\n",
		"http://127.0.0.1/mcp", "--long=false", "--skip=delete", "--", "b")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got.command).To(Equal([]string{"b"}))
	g.Expect(got.config).To(And(HaveField("Long", false), HaveField("Skip", []string{"delete"}), HaveField("TTL", time.Second)))
}

func TestABadConfigNamesItsLineAndNoValue(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"long: true\n\ntokn: hunter2":           `line 3: unknown key "tokn"`,
		"config: hunter2":                       `line 1: unknown key "config"`,
		"long: true\ntoken: hunter2${NOT_SET}":  "line 2: token needs the variable NOT_SET",
		"header:\n  A: b\n  C: ${EMPTY}":        "line 3: header needs the variable EMPTY",
		"token: ${TOKEN:-hunter2}":              "line 1: token has a ${ that starts no ${NAME}",
		"token: hunter2\nToken: hunter2":        "line 2: token is already given on line 1",
		"token:":                                "line 1: token has no value",
		"token: [hunter2]":                      "line 1: token must be one piece of text",
		"token:hunter2":                         "line 1: write each setting as",
		"ttl: 30":                               "line 1: ttl must be a time with its unit",
		"parallel: hunter2":                     "line 1: parallel must be a whole number",
		"long: hunter2":                         "line 1: long must be true or false",
		"fail-on: hunter2":                      "fail (default), warn or advice",
		"slow-tool: slow=hunter2":               "line 1: slow-tool must be 'NAME[=JSON]'",
		"command: npm start":                    "line 1: command must be a list",
		"future: 1\nversion: 2":                 "line 2: version must be 1",
		"long: true\n---\nlong: true":           "line 2: a second YAML document",
		"header:\n\tA: hunter2":                 "not valid YAML: line 2",
		"#" + strings.Repeat("hunter2", 200000): "limit of 1 MiB",
	} {
		if _, _, err := resolveWith(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}
