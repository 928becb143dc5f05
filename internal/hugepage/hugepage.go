// Package hugepage spares the page faults of filling large buffers, which
// otherwise cost more than the work that fills them.
package hugepage

// Make returns a zeroed buffer. If it is large, the system is asked to back it with huge pages.
func Make(size int) []byte {
	const worthwhile = 4 << 20
	buffer := make([]byte, size)
	if size >= worthwhile {
		advise(buffer)
	}
	return buffer
}
