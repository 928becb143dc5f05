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

// Release unlocks a file and closes it.
func Release(file *os.File) { _ = file.Close() }

// IsHeld reports whether someone holds the lock. A locked file cannot be read.
func IsHeld(file *os.File) bool {
	_, err := file.ReadAt(make([]byte, 1), 0)
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// tryShare is TryLock. A locked file can be written only through the handle that has locked it, so a group has one member.
func tryShare(file *os.File, _ string) error { return TryLock(file) }

// TryTurn succeeds, as there are no other members.
func TryTurn(*os.File) (end func(), err error) { return func() {}, nil }
