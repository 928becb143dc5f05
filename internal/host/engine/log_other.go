//go:build !linux

package engine

import (
	"io"
	"os"
)

func newLog() (log *os.File, tail io.Reader, closeLog func(), err error) { return newLogOnDisk() }
