//go:build unix

package filelock

import (
	"errors"
	"os"
	"runtime"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// Open file description locks conflict with the engines' POSIX locks, and
// unlike those also hold between goroutines.
func commands() (set, get int) {
	switch runtime.GOOS {
	case "linux":
		return 37, 36
	case "darwin":
		return 90, 92
	}
	return unix.F_SETLK, unix.F_GETLK
}

func try(file *os.File, lock unix.Flock_t) error {
	set, _ := commands()
	err := unix.FcntlFlock(file.Fd(), set, &lock)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrHeld
	}
	return err
}

// isHeld reports whether someone else has a lock on these bytes. A length of zero is all that follow.
func isHeld(file *os.File, start, length int64) bool {
	_, get := commands()
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: length}
	return unix.FcntlFlock(file.Fd(), get, &lock) == nil && lock.Type != unix.F_UNLCK
}

// TryLock locks the whole file, or returns ErrHeld.
func TryLock(file *os.File) error { return try(file, unix.Flock_t{Type: unix.F_WRLCK}) }

// Release unlocks a file and closes it. Closing alone would leave the lock with a child that is just being started.
func Release(file *os.File) {
	if file != nil {
		_, _ = try(file, unix.Flock_t{Type: unix.F_UNLCK}), file.Close()
	}
}

// IsHeld reports whether someone holds a lock, without taking it.
func IsHeld(file *os.File) bool { return isHeld(file, 0, 0) }

// tryShare locks the file against the engines and against every other group, or returns ErrHeld.
//
// An engine locks all bytes. A group's members each have a read lock on the
// one byte that has the group's number, and the first byte is their turn.
func tryShare(file *os.File, group string) error {
	endTurn, err := TryTurn(file)
	if err != nil {
		return err
	}
	defer endTurn()
	const unusedBits = 4 // the number is an offset in the file
	at := int64(xxh3.HashString(group)>>unusedBits) + 2
	if isHeld(file, 1, at-1) || isHeld(file, at+1, 0) {
		return ErrHeld
	}
	return try(file, unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1})
}

// TryTurn gives a member of a group the file to itself for a moment, or returns ErrHeld.
func TryTurn(file *os.File) (end func(), err error) {
	end = func() { _ = try(file, unix.Flock_t{Type: unix.F_UNLCK, Len: 1}) } // otherwise closing the file does
	return end, try(file, unix.Flock_t{Type: unix.F_WRLCK, Len: 1})
}
