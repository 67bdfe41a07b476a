//go:build unix

package launch

import (
	"os/exec"
	"syscall"
)

// group is the ID of a process group.
type group int

// startGroup makes a session, and with it a group: in ours, the command would be stopped for using the terminal.
func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return group(cmd.Process.Pid), nil
}

func (g group) terminate() { g.signal(syscall.SIGTERM) }
func (g group) kill()      { g.signal(syscall.SIGKILL) }

func (g group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-int(g), signal) // it fails when none is left
}
