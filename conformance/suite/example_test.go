package suite_test

import (
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/mcp-conform/mcp-conform/conformance"
	"github.com/mcp-conform/mcp-conform/conformance/suite"
	"github.com/mcp-conform/mcp-conform/reference"
)

// In a file of your Ginkgo suite, this is `var _ = suite.Register(...)`.
func ExampleRegister() {
	suite.Register(func() conformance.Config {
		handler, err := reference.New(reference.Options{}) // your server's handler
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(handler.Close)
		server := httptest.NewServer(handler)
		DeferCleanup(server.Close)
		return conformance.Config{URL: server.URL + "/mcp", Baseline: "mcp-baseline.yaml"}
	})
}
