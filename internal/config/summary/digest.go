package summary

import "encoding/binary"

// Digest is an FNV-1a hash of meaning: comments, layout and parentheses do not count.
type Digest uint64

// EmptyDigest is the digest of nothing.
const EmptyDigest Digest = 14695981039346656037

func (d Digest) bytes(text string) Digest {
	for i := range len(text) {
		d = (d ^ Digest(text[i])) * 1099511628211
	}
	return d
}

// Add returns the digest with text appended.
func (d Digest) Add(text string) Digest { return d.bytes(text).bytes("\xff") }

// Mix returns the digest with another one appended.
func (d Digest) Mix(other Digest) Digest {
	return d.bytes(string(binary.LittleEndian.AppendUint64(nil, uint64(other))))
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
