package foreground

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Supported says whether [Share] works on this system.
const Supported = true

// moment is how long a loan lasts. A read that has begun goes on without the
// terminal, and the next one stops the group again, which renews the loan.
const moment = 100 * time.Millisecond

// onLoan is held while a child has the process's one terminal.
var onLoan sync.Mutex

// owner is the group whose terminal is lent.
var owner = unix.Getpgrp

// ActForParent is for a process that has left its parent's group, and lends that group's terminal. It precedes any [Share].
func ActForParent() {
	group, _ := unix.Getpgid(os.Getppid()) // without a parent there is nothing to lend
	owner = func() int { return group }
}

// Share lends the terminal to the group of a child each time that it is stopped, until the child ends.
func Share(leader int) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return // there is none to ask on
	}
	go func() {
		defer terminal.Close()
		for awaitStop(leader) {
			lend(int(terminal.Fd()), leader)
		}
	}()
}

// awaitStop returns false once the child has ended. It leaves collecting that to the caller of Share.
func awaitStop(pid int) bool {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil)
		if !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

func lend(terminal, group int) {
	onLoan.Lock()
	defer onLoan.Unlock()
	// In the background we have nothing to lend. The child then asks again a moment later.
	if holder, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP); err == nil && holder == owner() {
		handOver(terminal, group)
		defer handOver(terminal, holder)
	}
	_ = unix.Kill(-group, unix.SIGCONT) // it may have ended
	time.Sleep(moment)
}

func handOver(terminal, group int) {
	// Taking the terminal back would stop us in turn, unless this thread blocks the signal.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) != nil {
		return
	}
	_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, group) // it may have ended
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}

// Settle returns once the terminal is ours again. A process that exits before that leaves its parent without it.
func Settle() {
	onLoan.Lock()
	defer onLoan.Unlock()
}
