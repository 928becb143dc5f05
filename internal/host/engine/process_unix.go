//go:build unix

package engine

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/tfclosure/tfclosure/internal/host/foreground"
)

// detach keeps the terminal's Ctrl-C from the engine, so that it gets only ours.
func detach(cmd *exec.Cmd, writes bool) {
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	switch {
	case foreground.Supported:
		cmd.SysProcAttr = OwnGroup()
	case writes: // with no terminal at all, a prompt fails instead of hanging
		cmd.SysProcAttr = OwnSession()
	}
}

// OwnSession keeps from a process the terminal, and whatever is sent to our group.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// OwnGroup keeps Ctrl-C from a process, which can still ask on the terminal.
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// KillGroup ends a process that has its own group, with all that it has started.
func KillGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) } // it may have ended
