//go:build !linux

package relay

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Start returns this before it calls anything below.
var errUntestedSystem = errors.New("the relay is untested on " + runtime.GOOS)

func ownGroupUntilOurDeath() *syscall.SysProcAttr            { return nil }
func awaitExit(int)                                          {}
func peerProcess(*net.UnixConn) (int, error)                 { return 0, errUntestedSystem }
func surroundingsOf(int) (surroundings, error)               { return surroundings{}, errUntestedSystem }
func isPrivate(string) bool                                  { return false }
func markFile(string, fs.FileInfo, time.Time) (string, bool) { return "", false }
func inheritedFile(int) *os.File                             { return nil }
