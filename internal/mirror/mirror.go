// Package mirror builds a private stand-in for a root module: its own
// configuration files, and links to everything else in and above the real one,
// so that every relative path leads where it would.
package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Mirror is one stand-in.
type Mirror struct {
	Root string

	real map[string]string // each directory that was made, to the one it stands for
	own  map[string]bool
	// filled holds the files of directories that were copied, and when each was last modified.
	filled map[string]time.Time
}

// Build makes the mirror of root, an absolute path without links, in the empty
// directory top. Entries of root that hide accepts get no link.
func Build(top, root string, files map[string][]byte, hide func(name string) bool) (*Mirror, error) {
	m := &Mirror{Root: filepath.Join(top, root[len(filepath.VolumeName(root)):]), real: map[string]string{}, own: map[string]bool{}, filled: map[string]time.Time{}}
	for name, content := range files {
		first, _, _ := strings.Cut(name, "/")
		path := filepath.Join(m.Root, filepath.FromSlash(name))
		m.own[filepath.Join(m.Root, first)] = true
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return nil, err
		}
	}
	for made, actual := m.Root, root; ; made, actual = filepath.Dir(made), filepath.Dir(actual) {
		m.real[made], m.own[made] = actual, true
		entries, _ := os.ReadDir(actual) // above the root, a directory may be closed to us
		for _, entry := range entries {
			link := filepath.Join(made, entry.Name())
			if m.own[link] {
				continue
			}
			if made == m.Root && hide(entry.Name()) {
				m.own[link] = true
			} else if err := os.Symlink(filepath.Join(actual, entry.Name()), link); err != nil {
				return nil, fmt.Errorf("linking the workspace's files: %w", err)
			}
		}
		if actual == filepath.Dir(actual) {
			return m, nil
		}
	}
}

// Fill turns the links to the named directories, which are relative to the
// root, into real ones. Providers that walk a directory may not follow a link.
func (m *Mirror) Fill(names []string) error {
	for _, name := range names {
		link := filepath.Join(m.Root, filepath.FromSlash(name))
		parent, isOurs := m.real[filepath.Dir(link)]
		actual := filepath.Join(parent, filepath.Base(link))
		if info, err := os.Lstat(actual); !isOurs || m.own[link] || err != nil || !info.IsDir() {
			continue
		}
		if err := os.Remove(link); err != nil {
			return err
		}
		err := copyTree(actual, link, func(from, to string, info fs.FileInfo) {
			if m.own[to] = true; info.IsDir() {
				m.real[to] = from
			} else {
				m.filled[to] = info.ModTime()
			}
		})
		if err != nil {
			return fmt.Errorf("copying %s for the plan: %w", name, err)
		}
	}
	return nil
}

// Harvest copies to the real tree the files that providers have written during
// a plan, such as archives, which the apply expects to find there.
func (m *Mirror) Harvest(ignore func(name string) bool) error {
	for made, actual := range m.real {
		entries, err := os.ReadDir(made)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			from := filepath.Join(made, entry.Name())
			info, err := entry.Info()
			was, copied := m.filled[from]
			rewritten := copied && err == nil && !info.ModTime().Equal(was)
			if m.own[from] && !rewritten || entry.Type()&fs.ModeSymlink != 0 || ignore(entry.Name()) {
				continue
			}
			if err := copyTree(from, filepath.Join(actual, entry.Name()), func(string, string, fs.FileInfo) {}); err != nil {
				return fmt.Errorf("keeping a file that a provider wrote: %w", err)
			}
		}
	}
	return nil
}

func copyTree(from, to string, copied func(from, to string, info fs.FileInfo)) error {
	return filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		destination := to + path[len(from):]
		copied(path, destination, info)
		switch {
		case info.IsDir():
			return os.MkdirAll(destination, info.Mode().Perm()|0o700)
		case info.Mode()&fs.ModeSymlink != 0:
			linked, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(linked, destination)
		case !info.Mode().IsRegular():
			return nil
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		// Archives record both the mode and the time.
		return errors.Join(os.WriteFile(destination, content, info.Mode().Perm()), os.Chmod(destination, info.Mode().Perm()),
			os.Chtimes(destination, time.Time{}, info.ModTime()))
	})
}
