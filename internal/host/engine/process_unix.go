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
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	case writes: // with no terminal at all, a prompt fails instead of hanging
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
}

// ownSession keeps from a process the terminal, and whatever is sent to our group.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
