// Package textin reads text files as people save them.
package textin

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("the input is too large")

// Read returns all of r as UTF-8 without a byte order mark. It refuses more
// than limit bytes, without reading them where r knows its size.
func Read(r io.Reader, limit int64) ([]byte, error) { return ReadChecked(r, limit, nil) }

// ReadChecked is [Read] for a format with a high limit. The start of a long
// stream goes to checkStart, undecoded, and an error from that ends the reading.
func ReadChecked(r io.Reader, limit int64, checkStart func(start []byte) error) ([]byte, error) {
	data, err := readBytes(r, limit, checkStart)
	if err != nil {
		return nil, err
	}
	return Decode(data)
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
