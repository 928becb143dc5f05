package relay

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/engine"

	"github.com/tfclosure/tfclosure/internal/host/foreground"
)

// watchdogScript reads process groups until its input ends, which happens however this process dies.
const watchdogScript = `trap '' HUP INT TERM
while read -r group; do groups="$groups -$group"; done
kill -s KILL -- $groups
command -p rm -rf -- "$1"`

// A socket's path has at most 107 bytes, and a provider's own takes about 65 below the temporary directory.
const longestTempDir = 40

// keeper sees to it that no provider, nothing that one has started, and no socket outlives the relay.
type keeper struct {
	dir      string // closed to other users
	watchdog *exec.Cmd
	groups   io.Writer

	mu       sync.Mutex
	children []*child
}

func newKeeper() (*keeper, error) {
	temp := os.TempDir()
	if len(temp) > longestTempDir || !filepath.IsAbs(temp) {
		temp = "/tmp"
	}
	dir, err := os.MkdirTemp(temp, "tfclosure-relay-")
	if err != nil {
		return nil, err
	}
	k := &keeper{dir: dir, watchdog: exec.Command("/bin/sh", "-c", watchdogScript, "tfclosure-watchdog", dir)}
	k.watchdog.Env = []string{}
	k.watchdog.SysProcAttr = engine.OwnSession()
	k.groups, err = k.watchdog.StdinPipe()
	if err == nil {
		err = k.watchdog.Start()
	}
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	return k, nil
}

func (k *keeper) socket(n int) string { return filepath.Join(k.dir, strconv.Itoa(n)) }

func (k *keeper) adopt(c *child) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.children = append(k.children, c)
	_, err := fmt.Fprintln(k.groups, c.cmd.Process.Pid)
	return err
}

// killGroups is safe until close has collected the children, since their numbers cannot go to another process.
func (k *keeper) killGroups() {
	for _, c := range k.children {
		engine.KillGroup(c.cmd.Process)
	}
}

func (k *keeper) close() {
	_ = os.RemoveAll(k.dir)
	_ = k.watchdog.Process.Kill()
	_ = k.watchdog.Wait()
	for _, c := range k.children {
		c.kill()
		_ = c.cmd.Wait()
	}
	k.children = nil
	foreground.Settle()
}

// child is a provider's process, in the form in which go-plugin runs one.
type child struct {
	keeper         *keeper
	cmd            *exec.Cmd
	kill           context.CancelFunc
	stdout, stderr io.ReadCloser
	exited         chan struct{}
}

func (k *keeper) newChild(program, dir string) *child {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir = dir
	cmd.SysProcAttr = ownGroupUntilOurDeath()
	return &child{keeper: k, cmd: cmd, kill: kill, exited: make(chan struct{})}
}

func (c *child) Start(context.Context) (err error) {
	if c.stdout, err = c.cmd.StdoutPipe(); err != nil {
		return err
	}
	if c.stderr, err = c.cmd.StderrPipe(); err != nil {
		return err
	}
	started := make(chan error)
	go c.attend(started)
	return <-started
}

func (c *child) attend(started chan<- error) {
	// The kernel kills the child when the thread that started it ends, so the thread is held until then.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(c.exited)
	if err := c.cmd.Start(); err != nil {
		started <- err
		return
	}
	started <- c.keeper.adopt(c)
	foreground.Share(c.cmd.Process.Pid)
	awaitExit(c.cmd.Process.Pid)

	// A program that it has started may hold the pipes open.
	const timeToDrain = 500 * time.Millisecond
	time.AfterFunc(timeToDrain, func() {
		_ = c.stdout.Close()
		_ = c.stderr.Close()
	})
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) Kill(context.Context) error {
	c.kill()
	return nil
}

func (c *child) ID() string {
	if c.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(c.cmd.Process.Pid)
}

func (c *child) Name() string                    { return c.cmd.Path }
func (c *child) Stdout() io.ReadCloser           { return c.stdout }
func (c *child) Stderr() io.ReadCloser           { return c.stderr }
func (c *child) Diagnose(context.Context) string { return "" }

func (c *child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
