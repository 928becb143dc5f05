package summary

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// Cache keeps file summaries between runs. It must be safe for concurrent
// use. It may lose or damage entries: they are keyed by content, and checked.
type Cache interface {
	Get(key string) ([]byte, bool)
	Put(key string, value []byte)
}

// summaryFormat must change whenever the same file would get another summary.
// TestSummaryFormatFollowsTheSummaries holds that.
const summaryFormat = "9"

// Cached is [Of], through a cache that may be nil.
func Cached(f *syntax.File, cache Cache) ([]Decl, error) {
	if cache == nil {
		return Of(f)
	}
	sum := sha256.Sum256(f.Src)
	key := summaryFormat + flag(f.IsJSON()) + hex.EncodeToString(sum[:])
	if entry, ok := cache.Get(key); ok {
		if decls, ok := decodeSummary(key, entry); ok {
			return decls, nil
		}
	}
	decls, err := Of(f)
	if err == nil {
		cache.Put(key, encodeSummary(key, decls))
	}
	return decls, err
}

func checksum(key string, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, body)
}

func encodeSummary(key string, decls []Decl) []byte {
	c := codec{writing: true}
	c.decls(&decls)
	return binary.LittleEndian.AppendUint32(c.out, checksum(key, c.out))
}

func decodeSummary(key string, entry []byte) ([]Decl, bool) {
	size := len(entry) - crc32.Size
	if size < 0 || binary.LittleEndian.Uint32(entry[size:]) != checksum(key, entry[:size]) {
		return nil, false
	}
	var decls []Decl
	c := codec{in: string(entry[:size])}
	c.decls(&decls)
	return decls, !c.failed && c.in == ""
}

// codec reads or writes through one description of the format. Decoded
// strings share one allocation, which makes it ten times as fast as gob.
type codec struct {
	writing, failed bool
	out             []byte
	in              string
}

func (c *codec) decls(decls *[]Decl) {
	list(c, decls, func(d *Decl) {
		number(c, &d.Kind)
		c.text(&d.Name)
		c.position(&d.At)
		number(c, &d.Span.Start)
		number(c, &d.Span.End)
		number(c, &d.Span.Line)
		c.flag(&d.InCheck)
		list(c, &d.Parts, c.part)
	})
}

func (c *codec) part(p *Part) {
	c.text(&p.Name)
	c.text(&p.Text)
	number(c, &p.Digest)
	list(c, &p.Refs, func(r *Ref) {
		number(c, &r.Kind)
		c.text(&r.Name)
		c.text(&r.Output)
		c.text(&r.Then)
		c.flag(&r.Keyed)
		c.flag(&r.Unchecked)
		c.flag(&r.Used)
		c.flag(&r.Bare)
		c.flag(&r.Splat)
		c.position(&r.At)
	})
	list(c, &p.Reads, func(r *Read) {
		number(c, &r.Kind)
		c.flag(&r.InModule)
		c.text(&r.Path)
	})
}

func (c *codec) position(p *Position) {
	number(c, &p.line)
	number(c, &p.column)
	number(c, &p.endLine)
}

func number[N ~uint8 | ~int32 | ~uint64](c *codec, n *N) {
	if c.writing {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	if c.in != "" && c.in[0] < 0x80 { // most numbers take one byte
		*n, c.in = N(c.in[0]), c.in[1:]
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	c.failed = c.failed || size <= 0
	*n, c.in = N(value), c.in[max(size, 0):]
}

func (c *codec) length(n int) int {
	size := uint64(n)
	if number(c, &size); !c.writing && size > uint64(len(c.in)) {
		c.failed = true
		return 0
	}
	return int(size)
}

func (c *codec) flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	number(c, &n)
	*b = n == 1
}

func (c *codec) text(s *string) {
	if size := c.length(len(*s)); c.writing {
		c.out = append(c.out, *s...)
	} else {
		*s, c.in = c.in[:size], c.in[size:]
	}
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	if size := c.length(len(*items)); !c.writing && size > 0 {
		*items = make([]T, size)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
