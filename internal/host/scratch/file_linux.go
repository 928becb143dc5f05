package scratch

import (
	"os"

	"golang.org/x/sys/unix"
)

const hasMemoryFiles = true

// InMemory returns a file that is not on any disk.
func InMemory(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	// Unlike other files, this kind does not keep concurrent writes apart unless they append.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND)
	return os.NewFile(uintptr(fd), name), nil
}
