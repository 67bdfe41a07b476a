//go:build integration && unix

package redisstore_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var binDir string

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	must(0, flag.Set("test.parallel", "6"))
	binDir = must(os.MkdirTemp("", "redisstore"))
	defer os.RemoveAll(binDir)
	m.Run()
}

// program builds mcp-conform with the release's settings, whose results CI has cached.
var program = sync.OnceValue(func() string {
	path := filepath.Join(binDir, "mcp-conform")
	build := exec.Command("go", "build", "-trimpath", "-o", path, "../../cmd/mcp-conform")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(string(output))
	}
	return path
})

func (r *redisServer) serve(flags ...string) *process {
	addr := freeAddr()
	return startProcess(r.t, addr, append([]string{program(), "serve", "--addr", addr, "--redis", r.url}, flags...)...)
}

func (r *redisServer) serveThree(flags ...string) []*process {
	return []*process{r.serve(flags...), r.serve(flags...), r.serve(flags...)}
}

func (p *process) endpoint() string { return "http://" + p.addr + "/mcp" }

// documentedNginx returns the configurations of the manual, so that what it shows is what is tested.
func documentedNginx() (balancer, cells string) {
	blocks := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/scaling.md"))), -1)
	return blocks[0][1], blocks[1][1] + strings.Replace(blocks[0][1], "http://mcp;", "http://$cell;", 1)
}

func startNginx(t *testing.T, config string, replicas []*process) (endpoint string) {
	addr, dir := freeAddr(), t.TempDir()
	config = strings.Replace(config, "listen 80;", "listen "+addr+";", 1)
	for i, replica := range replicas {
		config = strings.ReplaceAll(config, fmt.Sprintf("10.0.0.%d:8080", i+1), replica.addr)
	}
	g := NewWithT(t)
	g.Expect(regexp.MustCompile(`(?:server|listen) (\d[\d.]*)`).FindAllString(config, -1)).To(HaveEach(HaveSuffix(" 127.0.0.1")))
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path " + kind + ";\n"
	}
	config = "daemon off; master_process off; pid pid; events { worker_connections 2048; }\nhttp {\naccess_log off;\n" + config + "}"
	g.Expect(os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600)).To(Succeed())
	return startProcess(t, addr, "nginx", "-p", dir, "-c", "nginx.conf", "-e", "error.log").endpoint()
}

func TestAKilledReplicaFailsItsCallsAndPinsNothing(t *testing.T) {
	t.Parallel()
	server, flags := startRedis(t), []string{"--ttl", "3s", "--redis-lease", "2s"}
	a, b := server.serve(flags...), server.serve(flags...)
	c := openSession(t, a.endpoint())
	c.get()
	call := c.call("slow", `{"ms":600000}`)
	call.next()
	resumed := c.on(b.endpoint()).resume(call.lastID)
	a.kill()

	failure := resumed.last()
	c.Expect(failure.Get("id").Int()).To(Equal(call.requestID))
	c.Expect(failure.Get("error.message").Str).To(ContainSubstring("is gone"))
	c.Eventually(server.keys).Should(Equal(permanentKeys))
}

func TestABusySessionIsNotExpiredByAnotherReplica(t *testing.T) {
	t.Parallel()
	server, flags := startRedis(t), []string{"--ttl", "2s", "--redis-lease", "3s"}
	a, b := server.serve(flags...), server.serve(flags...)
	c := openSession(t, a.endpoint())
	c.get()
	c.Consistently(server.keys, 5500*time.Millisecond, 250*time.Millisecond).Should(ContainElement("mcp:session:" + c.id))
	c.Expect(c.on(b.endpoint()).ping()).To(Equal(http.StatusOK))
}

func TestSessionsSurviveARestartOfEveryReplica(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	a, b := server.serve(), server.serve()
	c := openSession(t, a.endpoint())
	stream := c.get()
	c.push(1)
	stream.next()
	stream.drop()
	c.Expect(c.push(2)).To(BeTrue())

	a.signal(syscall.SIGTERM)
	c.Expect(a.cmd.Wait()).To(Succeed())
	b.kill()
	b.start()
	c = c.on(b.endpoint())
	c.Expect(c.resume(stream.lastID).next().Get("params.uri").Str).To(Equal("2"))
	c.Expect(c.call("ask", "{}").next().Get("method").Str).To(Equal("elicitation/create"), "the client's capabilities are remembered")
}

func TestCellsBehindNginx(t *testing.T) {
	t.Parallel()
	a, b := startRedis(t), startRedis(t)
	_, cells := documentedNginx()
	url := startNginx(t, cells, []*process{a.serve("--id-prefix", "a-"), a.serve("--id-prefix", "a-"), b.serve("--id-prefix", "b-")})
	g, prefixes := NewWithT(t), map[string]int{}
	for i := range 6 {
		c := openSession(t, url)
		prefixes[c.id[:2]]++
		stream := c.get()
		g.Expect(c.push(i)).To(BeTrue())
		g.Expect(stream.next().Get("params.uri").Int()).To(BeEquivalentTo(i))
		g.Expect(c.delete()).To(Equal(http.StatusNoContent))
	}
	g.Expect(prefixes).To(Equal(map[string]int{"a-": 4, "b-": 2}))
}
