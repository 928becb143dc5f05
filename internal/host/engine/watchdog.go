package engine

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// watchdogScript reads the process that was started, and interrupts the engine when its input ends.
//
// That process may be a wrapper, which need not pass a signal on. Where /proc tells, the engine
// is the last in the line of its descendants whose command lines end in the same $1 bytes.
const watchdogScript = `trap '' HUP INT TERM
size=$1
read -r started || exit
read -r nothing
arguments() { cat "/proc/$1/cmdline" | tail -c "$size" | cksum; }
descend() {
	engine=$1
	for child in $(cat /proc/"$1"/task/*/children); do
		if [ "$(arguments "$child")" = "$(arguments "$started")" ]; then descend "$child"; return; fi
	done
}
descend "$started"
kill -s INT "$engine" || kill -s INT "$started"`

// watchdog is a process that interrupts an engine when told to, or when this process dies, however that happens.
// It is the only sender, and sends once, so a kill after Ctrl-C adds no second interrupt, which would lose state.
// The nil watchdog does nothing.
type watchdog struct {
	cmd      *exec.Cmd
	orders   io.WriteCloser
	watching chan struct{}
}

// newWatchdog takes over the interrupt of an engine that has not started yet. It returns nil on a system with no shell.
func newWatchdog(engine *exec.Cmd) *watchdog {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "tfclosure-watchdog", strconv.Itoa(len(strings.Join(engine.Args[1:], " "))+1))
	cmd.Env, cmd.SysProcAttr = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, OwnSession()
	orders, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	w := &watchdog{cmd: cmd, orders: orders, watching: make(chan struct{})}
	engine.Cancel = func() error {
		<-w.watching
		return orders.Close()
	}
	return w
}

func (w *watchdog) watch(engine int) {
	if w != nil {
		fmt.Fprintln(w.orders, engine)
		close(w.watching)
	}
}

// dismiss is for when the engine has ended, or has failed to start.
func (w *watchdog) dismiss() {
	if w != nil {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
	}
}
