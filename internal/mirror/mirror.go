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
)

// Mirror is one stand-in.
type Mirror struct {
	Root string

	real map[string]string // each directory that was made, to the one it stands for
	own  map[string]bool
}

// Build makes the mirror of root, an absolute path without links, in the empty
// directory top. Entries of root that hide accepts get no link.
func Build(top, root string, files map[string][]byte, hide func(name string) bool) (*Mirror, error) {
	m := &Mirror{Root: filepath.Join(top, root[len(filepath.VolumeName(root)):]), real: map[string]string{}, own: map[string]bool{}}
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
			if m.own[from] || entry.Type()&fs.ModeSymlink != 0 || ignore(entry.Name()) {
				continue
			}
			if err := copyTree(from, filepath.Join(actual, entry.Name())); err != nil {
				return fmt.Errorf("keeping a file that a provider wrote: %w", err)
			}
		}
	}
	return nil
}

func copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		destination := to + path[len(from):]
		if entry.IsDir() {
			return os.MkdirAll(destination, info.Mode().Perm())
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(destination, content, info.Mode().Perm())
	})
}
