package relay

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errUntestedSystem error

// ownGroupUntilOurDeath keeps Ctrl-C from a process, which can still ask on the terminal.
// It also covers the moment before the watchdog knows of the process.
func ownGroupUntilOurDeath() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// awaitExit does not collect the process.
func awaitExit(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// peerProcess returns the process at the other end of a connection, if it is this user's.
func peerProcess(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, errors.New("the engine runs as another user")
	}
	return int(peer.Pid), nil
}

func surroundingsOf(pid int) (surroundings, error) {
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return surroundings{}, err
	}
	dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	return newSurroundings(strings.Split(string(env), "\x00"), dir), err
}

func isPrivate(dir string) bool {
	var stat unix.Stat_t
	return unix.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}

// markFile describes a file by, above all, its change time, which every write moves and no call can set.
// The mark holds until the next boot, because a disk can be changed while another system has it.
func markFile(path string, info fs.FileInfo, now time.Time) (mark string, conclusive bool) {
	stat := info.Sys().(*syscall.Stat_t)
	changed := time.Unix(stat.Ctim.Unix())
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	mark = fmt.Sprintln(string(boot), stat.Dev, stat.Ino, stat.Size, stat.Mode, info.ModTime().UnixNano(), changed.UnixNano())

	// A second write within one tick of the file system's clock would leave the time as it is.
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return mark, err == nil && now.Sub(changed) > tick && keepsChangeTimes(path)
}

// keepsChangeTimes rules out network and user-space file systems, and those that have no change time.
func keepsChangeTimes(path string) bool {
	const zfsMagic = 0x2fc12fc1
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
	}, uint32(system.Type))
}

// inheritedFile keeps the file from this process's own children.
func inheritedFile(descriptor int) *os.File {
	unix.CloseOnExec(descriptor)
	return os.NewFile(uintptr(descriptor), "inherited")
}
