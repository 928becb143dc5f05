package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/filelock"
	"github.com/tfclosure/tfclosure/internal/infile"
	"github.com/tfclosure/tfclosure/internal/links"
	"github.com/tfclosure/tfclosure/internal/private"
	"github.com/tfclosure/tfclosure/state"
)

// Local is a state file. An update takes the engines' own lock on it, keeps
// the previous version in Path.backup, and replaces the file in one synced step.
type Local struct {
	Path string
	// LockTimeout is how long to wait for another holder of the lock. Zero is five minutes.
	LockTimeout time.Duration
	// OnWait, if set, is called when an update first finds the file locked.
	OnWait func()
}

// Read implements [Store]. It does not wait for the lock.
func (l Local) Read(ctx context.Context) (*state.State, error) {
	// The engines rewrite the file in place, so it can be caught half written.
	for retry := newPatience(3 * time.Second); ; {
		file, err := os.Open(l.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, l.unavailable(err)
		}
		busy := filelock.IsHeld(file)
		latest, err := l.parse(file)
		busy = busy || err != nil && (filelock.IsHeld(file) || !filelock.IsAt(file, l.Path))
		if _ = file.Close(); err == nil || !busy || !retry.wait(ctx) {
			return latest, err
		}
	}
}

func (l Local) parse(file *os.File) (*state.State, error) {
	// Locking makes an empty file where there was no state. With a backup beside it, a write was cut short.
	if info, err := file.Stat(); err == nil && info.Size() == 0 && !l.hasBackup() {
		return nil, nil
	}
	latest, err := state.Read(infile.Large{File: file})
	if d, ok := errors.AsType[diag.Diagnostic](err); ok {
		return nil, d.At(diag.Range{File: l.Path})
	}
	return latest, err
}

func (l Local) hasBackup() bool {
	info, err := os.Stat(l.Path + ".backup")
	return err == nil && info.Size() > 0
}

func (l Local) unavailable(err error) error {
	return diag.Errorf(diag.StateUnavailable, "cannot use the state file: %w", err)
}

// Update implements [Store].
func (l Local) Update(ctx context.Context, change func(*state.State) (*state.State, error)) (*state.State, error) {
	l.Path = links.Resolve(l.Path) // a rename would replace the link itself
	file, created, err := l.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer func() {
		if filelock.IsAt(file, l.Path) { // once it is replaced, the lock may be someone else's
			_ = os.Remove(l.infoPath())
		}
	}()

	var latest *state.State
	if info, err := file.Stat(); err == nil && info.Size() == 0 && created {
		defer func() {
			if !filelock.IsAt(file, l.Path) {
				return
			}
			if _ = os.Remove(l.infoPath()); os.Remove(l.Path) == nil {
				retire(file)
			}
		}()
	} else if latest, err = l.parse(file); err != nil {
		return nil, err
	}
	next, err := change(latest)
	if err != nil || next == latest {
		return next, err
	}
	if err := l.replace(file, latest, next); err != nil {
		return nil, l.unavailable(err)
	}
	return next, nil
}

func (l Local) infoPath() string {
	return filepath.Join(filepath.Dir(l.Path), "."+filepath.Base(l.Path)+".lock.info")
}

// lockInfo is what the engines print about a lock's holder.
type lockInfo struct {
	ID, Operation, Who, Path string
	Created                  time.Time
}

func (l Local) lock(ctx context.Context) (file *os.File, created bool, err error) {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o755); err != nil {
		return nil, false, l.unavailable(err)
	}
	for retry := newPatience(l.LockTimeout); ; {
		_, absent := os.Stat(l.Path)
		file, err := filelock.TryOpen(l.Path)
		if err == nil {
			info, _ := json.Marshal(lockInfo{rand.Text(), "commit", "tfclosure", l.Path, time.Now().UTC()})
			_ = os.WriteFile(l.infoPath(), info, 0o600) // it only informs
			return file, errors.Is(absent, fs.ErrNotExist), nil
		} else if !errors.Is(err, filelock.ErrHeld) {
			return nil, false, l.unavailable(err)
		}
		if retry.announce(l.OnWait); retry.wait(ctx) {
			continue
		}
		if ctx.Err() != nil {
			return nil, false, diag.Errorf(diag.Canceled, "stopped waiting for the state's lock: %w", context.Cause(ctx))
		}
		var holder lockInfo
		if text, err := os.ReadFile(l.infoPath()); err == nil {
			_ = json.Unmarshal(text, &holder)
		}
		return nil, false, diag.Errorf(diag.StateLocked, "%s is locked by %s", l.Path, cmp.Or(holder.Who, "another process")).
			WithFix("wait for that run to end").WithFix("raise Options.LockTimeout")
	}
}

// retire spoils a locked file that has lost its name. An engine that waits for
// the lock has it open, would apply against it, and would write its result
// where nobody can find it. This way it fails before it has done anything.
func retire(file *os.File) {
	// The version is the one text that the engines repeat in their error.
	const notice = `{"version":9999,"terraform_version":"0.0.0-tfclosure-committed-while-you-waited.nothing-is-lost.run-again"}`
	if _, err := file.WriteAt([]byte(notice), 0); err == nil {
		_ = file.Truncate(int64(len(notice)))
	}
}

func (l Local) replace(old *os.File, latest, next *state.State) error {
	// The lock is ours, so fixed names are safe, and a crash leaves no pile of secrets.
	temporary := filepath.Join(filepath.Dir(l.Path), "."+filepath.Base(l.Path)+".tfclosure")
	backedUp := make(chan error, 1)
	go func() { backedUp <- l.backUp(latest, temporary+"-backup") }()
	fresh, err := create(temporary, next)
	if err != nil {
		<-backedUp
		return err
	}
	defer fresh.Close()
	var orphaned bool
	if err = errors.Join(fresh.Sync(), filelock.TryLock(fresh), <-backedUp); err == nil {
		orphaned, err = filelock.Replace(fresh, old)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	// Until the new name is on the disk, a power cut would bring the old file back.
	if private.Sync(filepath.Dir(l.Path)); orphaned {
		retire(old)
	}
	_ = os.Remove(l.infoPath()) // before the new file is unlocked
	return nil
}

func (l Local) backUp(latest *state.State, temporary string) error {
	if latest == nil {
		return nil
	}
	file, err := create(temporary, latest)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return os.Rename(temporary, l.Path+".backup")
}

func create(path string, content io.WriterTo) (*os.File, error) {
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err = content.WriteTo(file); err != nil {
		_, _ = file.Close(), os.Remove(path)
		return nil, err
	}
	return file, nil
}
