//go:build unix

package filelock

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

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

// TryLock locks the whole file, or returns ErrHeld.
func TryLock(file *os.File) error {
	set, _ := commands()
	err := unix.FcntlFlock(file.Fd(), set, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrHeld
	}
	return err
}

// IsHeld reports whether someone holds the lock, without taking it.
func IsHeld(file *os.File) bool {
	_, get := commands()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), get, &lock) == nil && lock.Type != unix.F_UNLCK
}

// Replace renames from over the locked file at to. It reports whether the old
// file is now without a name.
func Replace(from, to *os.File) (orphaned bool, err error) {
	if info, err := to.Stat(); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = from.Chown(int(owner.Uid), int(owner.Gid)) // only root can, and only root needs to
		if err := from.Chmod(info.Mode() & fs.ModePerm); err != nil {
			return false, err
		}
	}
	if err := os.Rename(from.Name(), to.Name()); err != nil {
		return false, err
	}
	info, err := to.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0, nil
}
