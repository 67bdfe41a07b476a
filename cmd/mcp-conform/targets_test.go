package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcp-conform/mcp-conform/fixtures"
	"github.com/mcp-conform/mcp-conform/internal/demo"
	"github.com/mcp-conform/mcp-conform/reference"
)

// testTarget is a server in the test's own process.
type testTarget struct {
	*httptest.Server
	rig *fixtures.Rig
}

// startTarget serves a variant from fixtures, or one of these kinds: plain, tls, any-host, auth and old-transport.
func startTarget(kind string, layers ...func(http.Handler) http.Handler) (target testTarget, err error) {
	var options reference.Options
	var variant fixtures.Variant
	switch kind {
	case "plain", "tls":
	case "any-host":
		options.AllowedHosts = []string{"*"}
	case "auth":
		options.Auth = &reference.Auth{Verify: reference.StaticTokens(map[string]string{"one": "right-token", "two": "second-token"})}
	case "old-transport":
		layers = append(layers, oldTransport)
	default:
		if variant, err = fixtures.Find(kind); err != nil {
			return target, err
		}
	}
	target.rig = fixtures.NewRig(variant, options, fixtures.Told{})
	_, handler, err := target.rig.Start()
	if err != nil {
		return target, err
	}
	for _, layer := range layers {
		handler = layer(handler)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler)
	mux.Handle("/mcp/", handler)
	target.Server = httptest.NewUnstartedServer(mux)
	target.Config.ErrorLog = log.New(io.Discard, "", 0)
	if kind == "tls" {
		target.StartTLS()
	} else {
		target.Start()
	}
	return target, nil
}

func (t testTarget) stop() {
	t.rig.Close()
	t.CloseClientConnections()
	t.Close()
}

// oldTransport answers as a server of revision 2024-11-05 does.
func oldTransport(http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			http.Error(w, "Cannot POST", http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "event: endpoint\ndata: /messages?sessionId=1\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
}

// scriptServer also sets VARIABLE_ADDR, and writes a TLS server's certificate to ca.pem.
func scriptServer(ts *testscript.TestScript, _ bool, args []string) {
	target, err := startTarget(args[1])
	ts.Check(err)
	ts.Defer(target.stop)
	ts.Setenv(args[0], target.URL+"/mcp")
	ts.Setenv(args[0]+"_ADDR", target.Listener.Addr().String())
	if certificate := target.Certificate(); certificate != nil {
		ts.Check(os.WriteFile(ts.MkAbs("ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), 0o600))
	}
}

func scriptAddress(ts *testscript.TestScript, _ bool, args []string) {
	address, err := freeAddress()
	ts.Check(err)
	ts.Setenv(args[0], address)
}

func freeAddress() (string, error) {
	listener, err := demo.Loopback()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
