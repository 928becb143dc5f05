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
	"sync"
	"time"
)

// Mirror is one stand-in.
type Mirror struct {
	Root string

	top    string
	volume string // of the real tree
	hides  func(name string) bool

	linking sync.Mutex
	links   map[string]bool      // to real entries
	dirs    map[string]bool      // the directories that were made
	own     map[string]bool      // those, the files in them, and the names that are hidden
	copies  map[string]time.Time // the files that Fill has copied, and when each was last modified
}

// Overlay is how a mirror differs from the real tree. Its paths have forward
// slashes, and start from the root module.
type Overlay struct {
	Files map[string][]byte
	// Links maps a name to where it points.
	Links map[string]string
	// Hides reports whether a real entry gets no link. It is asked only about the directories that the overlay has entries in, and those above.
	Hides func(name string) bool
}

// Build makes the mirror of root, an absolute path without links, in the directory top.
func Build(top, root string, overlay Overlay) (*Mirror, error) {
	volume := filepath.VolumeName(root)
	m := &Mirror{
		Root: filepath.Join(top, root[len(volume):]), top: top, volume: volume, hides: overlay.Hides,
		links: map[string]bool{}, dirs: map[string]bool{}, own: map[string]bool{}, copies: map[string]time.Time{},
	}
	if err := m.makeDir(m.Root); err != nil {
		return nil, err
	}
	for name, content := range overlay.Files {
		if err := m.add(name, func(path string) error { return os.WriteFile(path, content, 0o600) }); err != nil {
			return nil, err
		}
	}
	for name, destination := range overlay.Links {
		if err := m.add(name, func(path string) error { return os.Symlink(destination, path) }); err != nil {
			return nil, err
		}
	}
	return m, m.Link()
}

// Link links the real entries that the mirror lacks, such as those that a provider has just written. Calls may overlap.
func (m *Mirror) Link() error {
	m.linking.Lock()
	defer m.linking.Unlock()
	for dir := range m.dirs {
		if err := m.linkEntries(dir); err != nil {
			return fmt.Errorf("linking the workspace's files: %w", err)
		}
	}
	return nil
}

func (m *Mirror) path(name string) string { return filepath.Join(m.Root, filepath.FromSlash(name)) }

// actual returns the real path that a path in the mirror stands for.
func (m *Mirror) actual(path string) string {
	return filepath.Join(m.volume+string(filepath.Separator), path[len(m.top):])
}

func (m *Mirror) add(name string, create func(path string) error) error {
	path := m.path(name)
	if within, err := filepath.Rel(m.top, path); err != nil || !filepath.IsLocal(within) {
		return fmt.Errorf("%s leads above the top of the file system", name)
	}
	if err := m.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	m.own[path] = true
	return create(path)
}

func (m *Mirror) makeDir(dir string) error {
	for at := dir; len(at) >= len(m.top) && !m.dirs[at]; at = filepath.Dir(at) {
		m.dirs[at], m.own[at] = true, true
	}
	return os.MkdirAll(dir, 0o700)
}

func (m *Mirror) linkEntries(dir string) error {
	fromRoot, err := filepath.Rel(m.Root, dir)
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(m.actual(dir)) // it may not exist, or be closed to us
	for _, entry := range entries {
		link := filepath.Join(dir, entry.Name())
		if m.own[link] || m.links[link] {
			continue
		}
		if m.hides(filepath.ToSlash(filepath.Join(fromRoot, entry.Name()))) {
			m.own[link] = true
			continue
		}
		m.links[link] = true
		if err := os.Symlink(m.actual(link), link); err != nil && !errors.Is(err, fs.ErrExist) { // the engine may have made one of that name
			return err
		}
	}
	return nil
}

// Fill turns the links to the named directories, which are relative to the
// root, into real ones. Providers that walk a directory may not follow a link.
func (m *Mirror) Fill(names []string) error {
	for _, name := range names {
		link := m.path(name)
		if !m.dirs[filepath.Dir(link)] || m.own[link] {
			continue
		}
		if info, err := os.Lstat(m.actual(link)); err != nil || !info.IsDir() {
			continue
		}
		if err := os.Remove(link); err != nil {
			return err
		}
		if err := copyTree(m.actual(link), link, m.noteCopy); err != nil {
			return fmt.Errorf("copying %s for the plan: %w", name, err)
		}
	}
	return nil
}

func (m *Mirror) noteCopy(path string, info fs.FileInfo) {
	m.own[path] = true
	if info.IsDir() {
		m.dirs[path] = true
	} else {
		m.copies[path] = info.ModTime()
	}
}

// Harvest copies to the real tree the files that providers have written during
// a plan, such as archives, which the apply expects to find there.
func (m *Mirror) Harvest(ignore func(name string) bool) error {
	for dir := range m.dirs {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrNotExist) { // a program has removed its copy
			continue
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if ignore(entry.Name()) || !m.wasWritten(path, entry) {
				continue
			}
			if err := m.keep(path); err != nil {
				return fmt.Errorf("keeping a file that a provider wrote: %w", err)
			}
		}
	}
	return nil
}

func (m *Mirror) wasWritten(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink != 0 {
		return false
	}
	copied, isCopy := m.copies[path]
	if !isCopy {
		return !m.own[path]
	}
	info, err := entry.Info()
	return err == nil && !info.ModTime().Equal(copied)
}

func (m *Mirror) keep(path string) error {
	if err := os.MkdirAll(filepath.Dir(m.actual(path)), 0o755); err != nil {
		return err
	}
	return copyTree(path, m.actual(path), func(string, fs.FileInfo) {})
}
