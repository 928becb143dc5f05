//go:build !linux

package scratch

import (
	"errors"
	"os"
)

const hasMemoryFiles = false

// InMemory fails on this system.
func InMemory(string) (*os.File, error) { return nil, errors.ErrUnsupported }
