package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/mcp-conform/mcp-conform/internal/output"
	"github.com/mcp-conform/mcp-conform/reports"
)

const (
	hostileText = "::error::evil <script>evil()</script> ]]> | a | ``` \x1b[2J \x00 \xff\xc0\n::error::evil\n"
	// Every secret, and every session ID, ends in this.
	secretEnd = "Zq7xK2mPw9vB"
)

// hostileServer has the text for its name and in its errors, with an echo of the request. It never ends a session.
func hostileServer(refuseAll bool) func(http.Handler) http.Handler {
	var sessions atomic.Int64
	return func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var message struct {
				ID     json.RawMessage
				Method string
			}
			_ = json.NewDecoder(r.Body).Decode(&message)
			_, password, _ := r.BasicAuth()
			echo := fmt.Sprint(r.Header.Get("Authorization"), " ", r.Header.Get("X-Api-Key"), " ", r.URL, " ", password)
			w.Header().Set("X-Echo", echo)
			w.Header().Set("Content-Type", "application/json")
			switch id := r.Header.Get("Mcp-Session-Id"); {
			case refuseAll:
				http.Error(w, echo+hostileText, http.StatusUnauthorized)
			case message.Method == "initialize":
				name, _ := json.Marshal(hostileText + echo)
				w.Header().Set("Mcp-Session-Id", fmt.Sprintf("session-%04d-%s", sessions.Add(1), secretEnd))
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":%s,"version":"%s"}}}`,
					message.ID, name, "\xff")
			case message.Method == "ping" && id != "":
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{}}`, message.ID)
			case message.Method == "notifications/initialized":
				w.WriteHeader(http.StatusAccepted)
			default:
				http.Error(w, hostileText+id+" "+echo, http.StatusTeapot)
			}
		})
	}
}

func TestAHostileServerYieldsInertReportsWithNoSecret(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("user:password-" + secretEnd))
	for name, tc := range map[string]struct {
		user, token string
		refuses     bool
	}{
		"a token":           {token: "token-" + secretEnd},
		"a user in the URL": {user: "user:password-" + secretEnd + "@"},
		"a refusal":         {token: "token-" + secretEnd, refuses: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			target, err := startTarget("plain", hostileServer(tc.refuses))
			g.Expect(err).NotTo(HaveOccurred())
			defer target.stop()
			url := fmt.Sprintf("http://%s%s/mcp/path-key-0-%s?key=query-%[3]s", tc.user, target.Listener.Addr(), secretEnd)
			cmd := program(t, "run", url, "--token", tc.token, "-H", "X-Api-Key: header-"+secretEnd, "--verbose", "--fail-on=warn")
			for _, format := range output.Formats {
				cmd.Args = append(cmd.Args, "--"+format.Name, format.Name)
			}
			terminal, err := cmd.CombinedOutput()
			written := map[string][]byte{"terminal": terminal}
			if tc.refuses {
				g.Expect(codeOf(err)).To(Equal(2))
			} else {
				g.Expect(codeOf(err)).To(Equal(1), "%s", terminal)
				for _, format := range output.Formats {
					written[format.Name], err = os.ReadFile(filepath.Join(cmd.Dir, format.Name))
					g.Expect(err).NotTo(HaveOccurred())
				}
				expectWellFormed(g, written)
			}

			g.Expect(string(terminal)).To(ContainSubstring("[redacted]"))
			for format, data := range written {
				for _, banned := range []string{secretEnd, basic, "\x1b", "\x00", "\n::error::evil"} {
					if at := bytes.Index(data, []byte(banned)); at >= 0 {
						t.Errorf("%s holds %q after %q", format, banned, data[max(0, at-200):at])
					}
				}
				g.Expect(utf8.Valid(data)).To(BeTrue(), format)
			}
			g.Expect(string(terminal)).NotTo(MatchRegexp(`(?m)^\s*::`))
		})
	}
}

func expectWellFormed(g *WithT, written map[string][]byte) {
	report, err := reports.Read(bytes.NewReader(written["json"]))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Target.Server.Name).To(ContainSubstring("<script>evil"))
	for _, format := range []string{"junit", "badge"} {
		for decoder := xml.NewDecoder(bytes.NewReader(written[format])); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			g.Expect(err).NotTo(HaveOccurred(), format)
			if element, ok := token.(xml.StartElement); ok {
				g.Expect(element.Name.Local).NotTo(Equal("script"), format)
			}
		}
	}
	var page strings.Builder
	g.Expect(goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert(written["markdown"], &page)).To(Succeed())
	for _, markup := range []string{page.String(), string(written["html"])} {
		g.Expect(strings.Contains(markup, "&lt;script&gt;evil")).To(BeTrue(), "the text is shown")
		g.Expect(strings.Contains(markup, "<script>evil")).To(BeFalse(), "the text is markup")
	}
	for line := range strings.Lines(string(written["annotations"])) {
		g.Expect(line).To(MatchRegexp(`^::(error|warning|notice) title=`))
	}
}
