package statefile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/host/links"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// Locked is a state file whose lock this process holds, alone or with others.
type Locked struct {
	file     *os.File
	created  bool
	backedUp bool
}

// lockInfo is what the engines print about a lock's holder.
type lockInfo struct {
	ID, Operation, Who, Path string
	Created                  time.Time
}

// TryLock locks the file together with all who give the same ID. The error matches diag.StateLocked if anyone else has it.
func TryLock(path, id, holder string) (*Locked, error) {
	path = links.Resolve(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, unavailable(err)
	}
	_, absent := os.Stat(path)
	file, err := filelock.TryOpenShared(path, id)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, lockedBy(path)
	} else if err != nil {
		return nil, unavailable(err)
	}
	l := &Locked{file: file, created: errors.Is(absent, fs.ErrNotExist)}
	if filelock.IsHeld(file) { // the group's first member has done the rest
		return l, nil
	}
	if !l.created && isCutOff(file) {
		_, err := parse(file, false)
		return nil, errors.Join(err, file.Close())
	}
	info, _ := json.Marshal(lockInfo{id, "tfclosure", holder, path, time.Now().UTC()})
	_ = os.WriteFile(beside(path, ".lock.info"), info, 0o600) // it only informs
	return l, nil
}

func beside(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix)
}

func lockedBy(path string) error {
	var holder lockInfo
	text, _ := os.ReadFile(beside(path, ".lock.info"))
	_ = json.Unmarshal(text, &holder) // without it, the holder is unknown
	who := cmp.Or(holder.Who, "another process")
	if holder.Operation != "" {
		who += " (" + holder.Operation + ", since " + holder.Created.Format(time.RFC3339) + ")"
	}
	return diag.Errorf(diag.StateLocked, "%s is locked by %s", path, who).WithFix("wait for that run to end").WithFix("raise %s", remedy.LockTimeout)
}

// File returns what holds the lock. A child that inherits it holds the lock too.
func (l *Locked) File() *os.File { return l.file }

// IsCurrent reports whether the locked file is still the state's, and has not been deleted or replaced.
func (l *Locked) IsCurrent() bool { return filelock.IsAt(l.file, l.file.Name()) }

// Turn keeps the other holders of the lock from the file, until end is called.
func (l *Locked) Turn(ctx context.Context, timeout time.Duration) (end func(), err error) {
	// A child may have inherited l.file. The turn must end with this process, so it has a file of its own.
	own, err := os.OpenFile(l.file.Name(), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) { // IsCurrent tells
		return func() {}, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	_, err = filelock.TryTurn(own)
	for retry := patience.For(timeout); errors.Is(err, filelock.ErrHeld) && retry.Wait(ctx); {
		_, err = filelock.TryTurn(own)
	}
	if err != nil {
		_ = own.Close()
		return nil, diag.Errorf(diag.StateLocked, "cannot get a turn to write %s: %w", l.file.Name(), err)
	}
	return func() { filelock.Release(own) }, nil
}

// Unlock leaves the lock to its other holders. The last one tidies up.
func (l *Locked) Unlock() {
	defer filelock.Release(l.file)
	if !l.IsCurrent() || filelock.TryLock(l.file) != nil {
		return
	}
	_ = os.Remove(beside(l.file.Name(), ".lock.info"))
	if l.created && isEmpty(l.file) && os.Remove(l.file.Name()) == nil {
		// An engine that waits for the lock has the file open, and would write its result where nobody
		// can find it. This makes it fail first. The version is the one text that its error repeats.
		_, _ = l.file.WriteAt([]byte(`{"version":9999,"terraform_version":"0.0.0-the-file-was-removed-while-you-waited.run-again"}`), 0)
	}
}
