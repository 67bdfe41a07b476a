package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// quickExit spares each process the second that the race detector sleeps at its end.
const quickExit = "GORACE=atexit_sleep_ms=0"

// TestMain puts this binary on the PATH as mcp-conform.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mcp-conform": main}) }

// TestScripts runs testdata/*.txtar, with these commands besides testscript's own:
//
//	exits CODE PROGRAM ARG...   run a program, and want that exit code
//	server VARIABLE KIND        start a server, and put its URL in the variable: see startTarget
//	address VARIABLE            put a loopback address on which nothing listens in the variable
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, quickExit, "REPOSITORY="+root)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "server": scriptServer, "address": scriptAddress},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(codeOf(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("got exit code %s, want %s\n%s%s", got, args[0], ts.ReadFile("stdout"), ts.ReadFile("stderr"))
	}
}

func codeOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// program is the command, for a test that a script cannot express.
func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "mcp-conform", args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{quickExit, "PATH=" + os.Getenv("PATH")}
	return cmd
}
