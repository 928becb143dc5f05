// Package textin reads text files as people save them.
package textin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"

	"github.com/tfclosure/tfclosure/internal/hugepage"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("the input is too large")

// Read returns all of r as UTF-8 without a byte order mark. It refuses more
// than limit bytes, without reading them where r knows its size.
func Read(r io.Reader, limit int64) ([]byte, error) {
	size := sizeOf(r)
	if size > limit {
		return nil, tooLarge(limit)
	}
	// Growing a buffer would hold a large input twice.
	data := hugepage.Make(int(size) + bytes.MinRead)[:0]
	for {
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case int64(len(data)) > limit:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF):
			return Decode(data)
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = append(make([]byte, 0, min(2*int64(len(data)), limit+1)), data...)
		}
	}
}

// ReadFile is [Read] for a file in fsys.
func ReadFile(fsys fs.FS, name string, limit int64) ([]byte, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, limit)
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, limit>>20)
}

func sizeOf(r io.Reader) int64 {
	switch r := r.(type) {
	case interface{ Len() int }:
		return int64(r.Len())
	case interface{ Stat() (fs.FileInfo, error) }:
		if info, err := r.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// Decode converts UTF-16 in either byte order to UTF-8, and drops a byte order
// mark. UTF-8 is returned without a copy.
func Decode(data []byte) ([]byte, error) {
	order := unicode.LittleEndian
	switch {
	case len(data) < 2:
		return data, nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		order = unicode.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff")), nil
	}
	return unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
}
