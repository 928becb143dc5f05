package engine

import (
	"context"
	"os"

	"github.com/tfclosure/tfclosure/internal/host/foreground"
)

// Launched is a command that may outlive this process.
type Launched struct {
	// Ended is closed once it has, and Err then says how.
	Ended <-chan struct{}
	Err   error

	process *os.Process
}

// Launch starts a command that nothing interrupts. Its output goes to the file log, and it inherits a file.
func (e Engine) Launch(log string, inherited *os.File, args ...string) (*Launched, error) {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	ctx := context.Background()
	cmd := e.command(ctx, args)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, output, []*os.File{inherited}
	cmd.SysProcAttr = OwnGroup()
	if err := cmd.Start(); err != nil {
		return nil, e.failure(ctx, args, err, "")
	}
	foreground.Share(cmd.Process.Pid)
	ended := make(chan struct{})
	l := &Launched{Ended: ended, process: cmd.Process}
	go func() {
		defer close(ended)
		if err := cmd.Wait(); err != nil {
			said, _ := os.ReadFile(log) // without it, the status is all that is known
			l.Err = e.failure(ctx, args, err, string(said))
		}
	}()
	return l, nil
}

// Kill ends the command, and the engine behind it if it is a wrapper, without letting either tidy up.
func (l *Launched) Kill() {
	select {
	case <-l.Ended:
	default:
		KillGroup(l.process)
		<-l.Ended
	}
}
