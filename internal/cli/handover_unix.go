//go:build unix

package cli

import (
	"fmt"
	"syscall"
)

// handOver makes this process the engine, which so has its input, its signals and its exit status.
func handOver(program string, args, env []string) (status int, err error) {
	err = syscall.Exec(program, append([]string{program}, args...), env)
	return exitError, fmt.Errorf("cannot start %s: %w", program, err)
}
