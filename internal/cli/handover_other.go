//go:build !unix

package cli

import (
	"os"
	"os/exec"
	"os/signal"
)

// handOver runs the engine on this console, which gives it Ctrl-C too.
func handOver(program string, args, env []string) (status int, err error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, env
	if err := cmd.Run(); cmd.ProcessState == nil {
		return exitError, err
	}
	return cmd.ProcessState.ExitCode(), nil
}
