//go:build !linux

package scratch

import "errors"

const hasMemoryFiles = false

func inMemory(string) (path string, remove func(), err error) { return "", nil, errors.ErrUnsupported }
