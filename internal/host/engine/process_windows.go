package engine

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach keeps the console's Ctrl-C from the engine, so that it gets only ours.
func detach(cmd *exec.Cmd, _ bool) {
	cmd.SysProcAttr = OwnGroup()
	cmd.Cancel = func() error {
		return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(cmd.Process.Pid))
	}
}

// OwnSession changes nothing, as there are no sessions.
func OwnSession() *syscall.SysProcAttr { return nil }

// OwnGroup keeps Ctrl-C from a process.
func OwnGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// KillGroup ends only the process itself.
func KillGroup(leader *os.Process) { _ = leader.Kill() } // it may have ended
