package engine

import (
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// newLog keeps the log in memory. On a full disk, it is the last place where the engine can put its result.
func newLog() (log *os.File, tail io.Reader, closeLog func(), err error) {
	fd, err := unix.MemfdCreate("tfclosure-log", unix.MFD_CLOEXEC)
	if err != nil {
		return newLogOnDisk()
	}
	log = os.NewFile(uintptr(fd), "tfclosure-log")
	// Unlike other files, this kind does not keep concurrent writes apart unless they append.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND)
	return log, io.NewSectionReader(log, 0, math.MaxInt64), func() { _ = log.Close() }, nil
}
