//go:build unix

package store

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tfclosure/tfclosure/state"
)

// offerThroughPipe makes a named pipe that gives a state to its first reader, and so keeps it off the disk.
// Standard input would do too, but some wrappers do not pass that on.
func offerThroughPipe(path string, s *state.State) (withdraw func(), err error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		// After a fault here the engine reads no whole document, and refuses it.
		if pipe, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = s.WriteTo(pipe)
			_ = pipe.Close()
		}
	}()
	return func() {
		// An engine that has failed early has left the writer waiting for a reader.
		if pipe, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			go io.Copy(io.Discard, pipe) //nolint:errcheck // it ends with the Close
			<-written
			_ = pipe.Close()
		}
	}, nil
}
