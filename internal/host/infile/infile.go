// Package infile adds to package textin what a pure package cannot do: it opens
// files, and puts a long stream aside on disk.
package infile

import (
	"errors"
	"io"
	"os"

	"github.com/tfclosure/tfclosure/internal/text/textin"
)

// Read is os.ReadFile within a limit. The error for a longer file matches textin.ErrTooLarge.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return textin.ReadBytes(file, limit)
}

// Stream is input of unknown length, such as a pipe. It implements textin.Spooler.
type Stream struct{ io.Reader }

// Spool copies at most limit bytes of what is left into a private file.
// The file has no name, so its secrets go with the process.
func (s Stream) Spool(limit int64) (io.ReadCloser, int64, error) {
	file, err := os.CreateTemp("", "tfclosure-input-")
	if err != nil {
		return nil, 0, errors.Join(errors.ErrUnsupported, err)
	}
	kept := spool{File: file, named: os.Remove(file.Name()) != nil}
	size, err := io.Copy(file, io.LimitReader(s.Reader, limit))
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, 0, errors.Join(err, kept.Close())
	}
	return kept, size, nil
}

type spool struct {
	*os.File
	named bool // Windows removes no file that is open
}

func (s spool) Close() error {
	err := s.File.Close()
	if s.named {
		return errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
