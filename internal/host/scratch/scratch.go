// Package scratch makes private temporary directories for files that may hold
// secrets. What a killed process leaves behind, a later one removes.
package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/filelock"
)

const (
	prefix = "tfclosure-scratch-"
	// ownerFile is locked for as long as the directory's process lives.
	ownerFile = ".owner"
)

// Dir is a directory that only this user can read.
type Dir struct {
	path  string
	owner *os.File
	// inMemory frees the files of [Dir.Write] that are not on the disk.
	inMemory []func()
}

// New makes a directory. The caller removes it.
func New() (*Dir, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(temporary, prefix)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	// The file gets its name once it is locked, so that a sweep never finds it free.
	d.owner, err = filelock.TryOpen(d.Path(ownerFile + ".new"))
	if err != nil {
		d.Remove()
		return nil, err
	}
	_ = os.Rename(d.owner.Name(), d.Path(ownerFile)) // where an open file keeps its name, age decides
	return d, nil
}

// Path returns the absolute path of the directory, or of a name in it.
func (d *Dir) Path(names ...string) string {
	return filepath.Join(append([]string{d.path}, names...)...)
}

// Owner returns the file that keeps a sweep away. A child that inherits it keeps the directory for as long as it lives.
func (d *Dir) Owner() *os.File { return d.owner }

// Remove deletes the directory. It does nothing to a nil one.
func (d *Dir) Remove() {
	if d == nil {
		return
	}
	for _, free := range d.inMemory {
		free()
	}
	d.inMemory = nil
	_ = d.owner.Close()
	_ = os.RemoveAll(d.path) // otherwise a sweep does
}

// Sweep removes the directories whose processes have ended.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir()) // without it, there is nothing to sweep
	for _, entry := range entries {
		path := filepath.Join(os.TempDir(), entry.Name())
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && isAbandoned(path) {
			_ = os.RemoveAll(path) // it may be another user's
		}
	}
}

// InUse reports whether a process that owns the directory still lives.
func InUse(dir string) bool { return filelock.IsHeldAt(filepath.Join(dir, ownerFile)) }

func isAbandoned(dir string) bool {
	owner, err := os.Open(filepath.Join(dir, ownerFile))
	if err == nil {
		defer owner.Close()
		return !filelock.IsHeld(owner)
	}
	const longerThanAnyRun = 24 * time.Hour
	info, err := os.Stat(dir)
	return err == nil && time.Since(info.ModTime()) > longerThanAnyRun
}
