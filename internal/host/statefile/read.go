// Package statefile reads and writes a local state, under the engines' own lock on the file.
package statefile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/state"
)

const backupSuffix = ".backup"

// Read returns the state at path, or nil if there is none. It does not wait for the lock.
func Read(ctx context.Context, path string) (*state.State, error) {
	// The file is rewritten in place, so it can be caught half written.
	for retry := patience.For(3 * time.Second); ; {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, unavailable(err)
		}
		busy := filelock.IsHeld(file)
		latest, err := parse(file, !isCutOff(file))
		busy = busy || err != nil && (filelock.IsHeld(file) || !filelock.IsAt(file, path))
		isNew := busy && isEmpty(file)
		_ = file.Close()
		switch {
		case err == nil:
			return latest, nil
		case busy && retry.Wait(ctx):
		case isNew:
			return nil, nil
		default:
			if intended := readIntent(path); intended != nil {
				return intended, nil
			}
			return nil, err
		}
	}
}

func parse(file *os.File, mayBeEmpty bool) (*state.State, error) {
	if mayBeEmpty && isEmpty(file) {
		return nil, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, unavailable(err)
	}
	latest, err := state.Read(file)
	if d, ok := errors.AsType[diag.Diagnostic](err); ok {
		return nil, d.At(diag.Range{File: file.Name()})
	}
	return latest, err
}

func isEmpty(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Size() == 0
}

// isCutOff reports an engine's write that has only emptied the file.
// Locking makes an empty file too, where there was no state, but leaves no backup beside it.
func isCutOff(file *os.File) bool {
	backup, err := os.Stat(file.Name() + backupSuffix)
	return isEmpty(file) && err == nil && backup.Size() > 0
}

func unavailable(err error) error {
	return diag.Errorf(diag.StateUnavailable, "cannot use the state file: %w", err)
}
