package filelock

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// TryLock locks the whole file, or returns ErrHeld.
func TryLock(file *os.File) error {
	err := windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY,
		0, 0, math.MaxUint32, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrHeld
	}
	return err
}

// IsHeld reports whether someone holds the lock. A locked file cannot be read.
func IsHeld(file *os.File) bool {
	_, err := file.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// Replace renames from over to. An open file cannot be replaced, so both are
// closed first, and the rename fails if anyone has opened to meanwhile.
func Replace(from, to *os.File) (orphaned bool, err error) {
	if err := errors.Join(from.Close(), to.Close()); err != nil {
		return false, err
	}
	return false, os.Rename(from.Name(), to.Name())
}
