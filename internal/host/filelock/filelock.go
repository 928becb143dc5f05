// Package filelock takes the kind of lock that the engines take on a local state file.
package filelock

import (
	"errors"
	"os"
)

// ErrHeld means that someone else holds the lock.
var ErrHeld = errors.New("the file is locked")

// TryOpen opens or creates a file and locks it, until it is closed or the
// process ends. The file is still at path once it is locked.
func TryOpen(path string) (*os.File, error) { return tryOpen(path, TryLock) }

// TryOpenShared is TryOpen for a member of a group, whose processes hold one lock together.
func TryOpenShared(path, group string) (*os.File, error) {
	return tryOpen(path, func(file *os.File) error { return tryShare(file, group) })
}

func tryOpen(path string, lock func(*os.File) error) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err = lock(file); err == nil && IsAt(file, path) {
			return file, nil
		}
		if _ = file.Close(); err != nil {
			return nil, err
		}
	}
}

// IsAt reports whether path still names the open file.
func IsAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	named, statErr := os.Stat(path)
	return err == nil && statErr == nil && os.SameFile(opened, named)
}

// IsHeldAt reports whether there is a file at path, and someone holds its lock.
func IsHeldAt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return IsHeld(file)
}
