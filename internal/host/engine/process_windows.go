package engine

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach keeps the console's Ctrl-C from the engine, so that it gets only ours.
func detach(cmd *exec.Cmd, _ bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error {
		return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid))
	}
}

func ownSession() *syscall.SysProcAttr { return nil }
