package hugepage

import "golang.org/x/sys/unix"

func advise(buffer []byte) {
	const page = 4 << 10 // Go aligns a large buffer to one
	_ = unix.Madvise(buffer[:len(buffer)&^(page-1)], unix.MADV_HUGEPAGE)
}
