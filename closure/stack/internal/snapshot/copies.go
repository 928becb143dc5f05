package snapshot

import (
	"io/fs"
	"maps"
	"path"
	"slices"
)

// WithCopies returns the repository after directories have been copied, as for a stack of Terragrunt.
// sources holds the original of each new directory, or "" for an empty one. Earlier copies are dropped.
func (s *FS) WithCopies(sources map[string]string) *FS {
	if s.copies != nil {
		s = s.copies.plain
	}
	c := &copies{plain: s, sources: maps.Clone(sources), made: map[string]map[string]bool{}}
	for dir := range sources {
		for ; dir != "."; dir = path.Dir(dir) {
			if c.made[path.Dir(dir)] == nil {
				c.made[path.Dir(dir)] = map[string]bool{}
			}
			c.made[path.Dir(dir)][path.Base(dir)] = true
		}
	}
	return &FS{files: s.files, absent: s.absent, copies: c}
}

// IsCopy reports whether a file is one.
func (s *FS) IsCopy(name string) bool { return s.copies != nil && s.copies.origin(name) != name }

type copies struct {
	plain   *FS
	sources map[string]string
	// made holds the copies and the directories above them, by their parents.
	made map[string]map[string]bool
}

// origin returns where a file really is.
func (c *copies) origin(name string) string {
	for dir := name; dir != "." && fs.ValidPath(dir); dir = path.Dir(dir) {
		source := c.sources[dir]
		if original := path.Join(source, name[len(dir):]); source != "" && c.plain.Has(original) {
			return original
		}
	}
	return name
}

func (c *copies) isMade(name string) bool { return c.made[path.Dir(name)][path.Base(name)] }

func (c *copies) stat(name string) (fs.FileInfo, error) {
	if c.isMade(name) {
		return madeDirectory{newMemoryFile(name, nil)}, nil
	}
	return c.plain.Stat(c.origin(name))
}

func (c *copies) list(name string) listing {
	entries, err := c.plain.ReadDir(c.origin(name))
	if err != nil && !c.isMade(name) {
		return listing{err: err}
	}
	earlier, _ := c.plain.ReadDir(name) // a copy may lie over a directory
	entries = slices.Concat(earlier, entries)
	for base := range c.made[name] {
		entries = append(entries, fs.FileInfoToDirEntry(madeDirectory{newMemoryFile(base, nil)}))
	}
	return listing{entries: lastOfEachName(entries)}
}

type madeDirectory struct{ memoryFile }

func (madeDirectory) IsDir() bool       { return true }
func (madeDirectory) Mode() fs.FileMode { return fs.ModeDir | 0o755 }
