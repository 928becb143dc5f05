package textin

import "golang.org/x/sys/unix"

// preferHugePages spares most of the page faults of filling a large buffer,
// which otherwise cost more than the read. It is only a hint.
func preferHugePages(buffer []byte) {
	const page, worthwhile = 4 << 10, 8 << 20
	if len(buffer) >= worthwhile { // Go aligns a buffer of this size to a page
		_ = unix.Madvise(buffer[:len(buffer)&^(page-1)], unix.MADV_HUGEPAGE)
	}
}
