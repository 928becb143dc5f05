package textin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const (
	startBytes    = 1 << 20  // what is read of a stream before its start is judged
	inMemoryBytes = 64 << 20 // what is read of a stream before the rest is spooled
	largestChunk  = 8 << 20
)

// Spooler is a stream that can put its rest aside, and so learn its length without
// holding it in memory. With errors.ErrUnsupported it says that it has read nothing.
type Spooler interface {
	Spool(limit int64) (rest io.ReadCloser, size int64, err error)
}

// ReadBytes is [Read] without decoding.
func ReadBytes(r io.Reader, limit int64) ([]byte, error) { return readBytes(r, limit, nil) }

// readBytes reads in chunks, since growing one buffer would hold a large input
// several times. Where the size is known, the first chunk takes all.
func readBytes(r io.Reader, limit int64, checkStart func([]byte) error) ([]byte, error) {
	size := sizeOf(r)
	if size > limit {
		return nil, tooLarge(limit)
	}
	var chunks [][]byte
	var total int64
	spooler, canSpool := r.(Spooler)
	for next := size + bytes.MinRead; ; next = min(total, largestChunk) {
		chunk, err := fill(r, make([]byte, min(next, limit+1-total)))
		chunks = append(chunks, chunk)
		total += int64(len(chunk))
		switch {
		case total > limit:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF):
			return join(chunks), nil
		case err != nil:
			return nil, err
		}
		if checkStart != nil && total >= startBytes {
			if err := checkStart(join(chunks)); err != nil {
				return nil, err
			}
			checkStart = nil
		}
		if canSpool && total >= inMemoryBytes {
			data, err := withSpooledRest(spooler, chunks, total, limit)
			if !errors.Is(err, errors.ErrUnsupported) {
				return data, err
			}
			canSpool = false
		}
	}
}

func withSpooledRest(stream Spooler, chunks [][]byte, total, limit int64) ([]byte, error) {
	rest, size, err := stream.Spool(limit + 1 - total)
	if err != nil {
		return nil, err
	}
	defer rest.Close()
	if total+size > limit {
		return nil, tooLarge(limit)
	}
	data := make([]byte, 0, total+size)
	for _, chunk := range chunks {
		data = append(data, chunk...)
	}
	data = data[:total+size]
	_, err = io.ReadFull(rest, data[total:])
	return data, err
}

// fill reads until the buffer is full. Unlike io.ReadFull, it keeps a reader's own io.ErrUnexpectedEOF apart from its end.
func fill(r io.Reader, buffer []byte) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := r.Read(buffer[filled:])
		filled += n
		if err != nil {
			return buffer[:filled], err
		}
	}
	return buffer, nil
}

func join(chunks [][]byte) []byte {
	if len(chunks) == 1 {
		return chunks[0]
	}
	return bytes.Join(chunks, nil)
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
