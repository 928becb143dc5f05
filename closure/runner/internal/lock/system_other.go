//go:build !unix

package lock

import (
	"errors"
	"os"
)

// Without named pipes, nothing below is called.
const hasNamedPipes = false

func makePipe(string) error             { return errors.ErrUnsupported }
func openPipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }
