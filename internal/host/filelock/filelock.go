// Package filelock takes the kind of lock that the engines take on a local state file.
package filelock

import (
	"errors"
	"os"

	"github.com/zeebo/xxh3"
)

// ErrHeld means that someone else holds the lock.
var ErrHeld = errors.New("the file is locked")

// Group numbers the processes that may hold one lock together.
type Group uint64

// GroupNamed returns the number for a name.
func GroupNamed(name string) Group {
	const unusedBits = 4 // the number is an offset in the file
	return Group(xxh3.HashString(name) >> unusedBits)
}

// TryOpen opens or creates a file and locks it, until it is closed or the
// process ends. The file is still at path once it is locked.
func TryOpen(path string) (*os.File, error) { return tryOpen(path, TryLock) }

// TryOpenShared is TryOpen for a member of a group.
func TryOpenShared(path string, group Group) (*os.File, error) {
	return tryOpen(path, func(file *os.File) error { return TryShare(file, group) })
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
