package lock

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/engine"

	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/host/patience"
)

// unsettledFile is in a journal for as long as its keeper must stay. The keeper has a lock on it.
const unsettledFile = "unsettled"

// keeperScript hears one word from the run, or the end of its input if the run has died.
// Its arguments are a directory and a command. It has unsettledFile and the anchor open as 3 and 4.
const keeperScript = `trap '' HUP INT
read -r word
if [ -z "$word" ] && [ $# -gt 0 ]; then (cd "$1" && shift && exec "$@") 3>&- 4>&- & fi
while [ -e ` + unsettledFile + ` ]; do sleep 0.25 || sleep 1; done`

// keeper is a small process that has a lock's anchor open. So the lock stays
// with an unfinished apply until that is settled, or its journal is deleted.
type keeper struct {
	dir    string
	rescue *exec.Cmd
	input  io.WriteCloser // nil for one that another process has started
}

func startKeeper(dir string, anchor *os.File, rescue *exec.Cmd) (*keeper, error) {
	if !hasNamedPipes { // nor is there a shell
		return nil, nil
	}
	Forget(dir) // that of a process which has died
	unsettled, err := filelock.TryOpen(filepath.Join(dir, unsettledFile))
	if err != nil {
		return nil, err
	}
	defer unsettled.Close()
	cmd := exec.Command("/bin/sh", "-c", keeperScript, "tfclosure-lock-keeper")
	cmd.Dir, cmd.ExtraFiles = dir, []*os.File{unsettled}
	if anchor != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, anchor)
	}
	if rescue != nil {
		start, err := filepath.Abs(rescue.Dir)
		if err != nil {
			return nil, err
		}
		cmd.Args, cmd.Env = append(append(cmd.Args, start, rescue.Path), rescue.Args[1:]...), rescue.Environ()
	}
	cmd.SysProcAttr = engine.OwnSession()
	k := &keeper{dir: dir, rescue: rescue}
	k.input, err = cmd.StdinPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // it only has to be collected
	return k, nil
}

// leaveBehind tells the keeper that the run has ended in good order, so that there is nothing to rescue.
func (k *keeper) leaveBehind() {
	if k != nil && k.input != nil {
		_, _ = io.WriteString(k.input, "ended\n") // it may have been killed
		_ = k.input.Close()
	}
}

// dismiss returns once the keeper has ended.
func (k *keeper) dismiss() {
	if k == nil {
		return
	}
	path := filepath.Join(k.dir, unsettledFile)
	unsettled, err := os.Open(path)
	_ = os.Remove(path) // it may be gone
	k.leaveBehind()
	if err != nil {
		return
	}
	defer unsettled.Close()
	for retry := patience.For(5 * time.Second); filelock.IsHeld(unsettled); {
		if !retry.Wait(context.Background()) {
			return
		}
	}
}

// Forget ends the keeper of the journal in dir, which may release the lock.
func Forget(dir string) { (&keeper{dir: dir}).dismiss() }
