package suite_test

import (
	"flag"
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/conformance/suite"
	"github.com/mcp-conform/mcp-conform/fixtures"
	"github.com/mcp-conform/mcp-conform/internal/demo"
)

// The stock ginkgo command runs this suite against any server:
//
//	ginkgo --label-filter=MUST ./conformance/suite -- -url=http://127.0.0.1:8080/mcp
var (
	url      = flag.String("url", "", "the MCP endpoint to check, with the token in MCP_CONFORM_TOKEN; the reference server by default")
	ttl      = flag.Duration("ttl", 0, "the server's session TTL")
	baseline = flag.String("baseline", "", "a file of known findings")
)

func TestSuite(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "mcp-conform", Label("whole-suite")) // a label that specs cannot see: ginkgo_test.go filters on it
}

var _ = suite.Register(func() conformance.Config {
	if *url != "" {
		return conformance.Config{URL: *url, Token: os.Getenv("MCP_CONFORM_TOKEN"), TTL: *ttl, Baseline: *baseline}
	}
	lasting, err := fixtures.Find("no-ttl")
	Expect(err).NotTo(HaveOccurred())
	server, err := demo.Start(lasting, demo.Loopback)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	return conformance.Config{URL: server.Config.URL, Token: server.Config.Token}
})
