//go:build unix

package lock

import (
	"os"
	"syscall"
)

const hasNamedPipes = true

func makePipe(path string) error { return syscall.Mkfifo(path, 0o600) }

// openPipe fails unless the pipe has a reader.
func openPipe(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
}
