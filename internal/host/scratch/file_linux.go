package scratch

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const hasMemoryFiles = true

func inMemory(name string) (path string, remove func(), err error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return "", nil, os.NewSyscallError("memfd_create", err)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), func() { _ = unix.Close(fd) }, nil
}
