// Package snapshot reads the files of a repository once for all its root modules, and compares two versions of them.
package snapshot

import (
	"bytes"
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

// Memo computes the value for each key once. It is safe for concurrent use.
type Memo[V any] struct{ values sync.Map }

// Try returns the value and the error for key, from compute if this is the first time.
func (m *Memo[V]) Try(key string, compute func() (V, error)) (V, error) {
	value, found := m.values.Load(key)
	if !found {
		value, _ = m.values.LoadOrStore(key, sync.OnceValues(compute))
	}
	return value.(func() (V, error))()
}

// Get is [Memo.Try] for what cannot fail.
func (m *Memo[V]) Get(key string, compute func() V) V {
	value, _ := m.Try(key, func() (V, error) { return compute(), nil })
	return value
}

// FS remembers listings and source files. It hides what git, the engines
// and Terragrunt keep for themselves, so that having run init makes no difference.
type FS struct {
	files    fs.FS
	listings Memo[[]fs.DirEntry]
	sources  Memo[[]byte]
	modules  Memo[bool]
	// absent holds the commits of the submodules that are not checked out.
	absent map[string]string
	copies *Overlay // see WithCopies
}

// New wraps a file system that does not change.
func New(files fs.FS) *FS {
	s := &FS{files: files}
	if repository, ok := files.(interface{ AbsentSubmodules() map[string]string }); ok {
		s.absent = repository.AbsentSubmodules()
	}
	return s
}

// IsAbsent reports whether a name is in a submodule that is not checked out.
func (s *FS) IsAbsent(name string) bool { return s.submoduleOf(name) != "" }

// AbsentSubmodules returns their directories.
func (s *FS) AbsentSubmodules() []string { return slices.Sorted(maps.Keys(s.absent)) }

func (s *FS) submoduleOf(name string) string {
	for dir := range s.absent {
		if IsWithin(dir, name) {
			return dir
		}
	}
	return ""
}

func isHidden(entry fs.DirEntry) bool {
	name := entry.Name()
	if syntax.IsSourceFile(name) || IsVarFile(name) {
		return false
	}
	if entry.IsDir() && strings.Contains(name, ".tfstate") {
		return strings.HasSuffix(name, ".tfstate.d")
	}
	return syntax.IsWorkingData(name) || name == ".terragrunt-cache" || name == ".terragrunt-stack"
}

// ReadDir implements [fs.ReadDirFS]. The caller must not change the result.
func (s *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	return s.listings.Try(name, func() ([]fs.DirEntry, error) {
		if !s.Has(name) {
			return nil, notFound(name)
		}
		if s.copies != nil {
			return s.copies.ReadDir(name)
		}
		entries, err := fs.ReadDir(s.files, name)
		return slices.DeleteFunc(slices.Clone(entries), isHidden), err
	})
}

// Has reports whether a directory lists the name. Most strings in a
// configuration might be paths, so this is asked often, and mostly in vain.
func (s *FS) Has(name string) bool {
	return name == "." || fs.ValidPath(name) && s.entry(name) != nil
}

// entry returns what its directory lists for a name, or nil.
func (s *FS) entry(name string) fs.DirEntry {
	entries, _ := s.ReadDir(path.Dir(name)) // what cannot be listed has nothing
	i, found := slices.BinarySearchFunc(entries, path.Base(name), func(e fs.DirEntry, base string) int { return strings.Compare(e.Name(), base) })
	if !found {
		return nil
	}
	return entries[i]
}

func notFound(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

// Stat implements [fs.StatFS].
func (s *FS) Stat(name string) (fs.FileInfo, error) {
	if !s.Has(name) {
		return nil, notFound(name)
	}
	if s.copies != nil {
		return s.copies.Stat(name)
	}
	return fs.Stat(s.files, name)
}

// Open implements [fs.FS]. A source file comes as UTF-8.
func (s *FS) Open(name string) (fs.File, error) {
	if !s.Has(name) {
		return nil, notFound(name)
	}
	if s.copies != nil {
		return s.copies.Open(name)
	}
	if !syntax.IsSourceFile(name) {
		return s.files.Open(name)
	}
	text, err := s.sources.Try(name, func() ([]byte, error) {
		text, err := textin.ReadFile(s.files, name, hclsafe.MaxBytes)
		return bytes.Clone(text), err
	})
	if err != nil {
		return nil, err
	}
	return memoryFile{path.Base(name), text, 0o644}.open(), nil
}

// Find returns the files and directories that fit a pattern.
func (s *FS) Find(p string) (names []string) {
	_ = fs.WalkDir(s, KnownPart(p), func(name string, _ fs.DirEntry, err error) error { // what cannot be listed has nothing
		if err == nil && pattern.Overlap(p, name) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// KnownPart returns the name at or below which all is that fits a pattern.
func KnownPart(p string) string {
	if pattern.IsLiteral(p) {
		return p
	}
	return path.Dir(pattern.Prefix(p) + "x")
}

// HasFile reports whether a directory holds a file whose name passes a test.
func (s *FS) HasFile(dir string, passes func(name string) bool) bool {
	entries, _ := s.ReadDir(dir) // what cannot be listed has nothing
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && passes(e.Name()) })
}

// ReadLink implements [fs.ReadLinkFS]. Nothing in a copy is a link.
func (s *FS) ReadLink(name string) (string, error) {
	if entry := s.entry(name); entry != nil && entry.Type()&fs.ModeSymlink == 0 && s.copies == nil { // as for nearly all, with no system call
		return "", fs.ErrInvalid
	}
	return fs.ReadLink(s.files, name)
}

// Lstat implements [fs.ReadLinkFS].
func (s *FS) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(s.files, name) }

// Real returns a name with its symbolic links resolved, and that of the original for a copy.
func (s *FS) Real(name string) string {
	if s.copies != nil {
		name = s.copies.Origin(name)
	}
	return config.RealName(s, name)
}

// Absolute returns the path that a name has in a made-up checkout. Functions
// such as abspath need one, and it must be the same for both versions.
func Absolute(name string) string {
	top := "/(repository)"
	if !filepath.IsAbs(top) {
		top = "C:" + top
	}
	if name == "." {
		return top
	}
	return path.Join(top, name)
}

// Locate returns the name that a path, or a pattern for one, has when it is
// written in dir. It reports false for what is outside the repository.
func Locate(dir, written string) (string, bool) {
	written = strings.ReplaceAll(written, `\`, "/")
	if rest, ok := strings.CutPrefix(written, Absolute(".")); ok {
		dir, written = ".", cmp.Or(strings.TrimLeft(rest, "/"), ".")
	}
	if path.IsAbs(written) || filepath.IsAbs(written) || strings.HasPrefix(written, "~") {
		return written, false
	}
	name := pattern.Join(dir, written)
	return name, fs.ValidPath(name)
}

// WorkingDir is [Locate] for where a program runs. That is taken to be start if it is outside, or if its beginning is not known.
func WorkingDir(start, written string) string {
	if dir, isInside := Locate(start, written); isInside && pattern.Prefix(dir) != "" {
		return dir
	}
	return start
}

// Relative returns the path that leads from one directory to a name.
func Relative(from, to string) string {
	relative, err := filepath.Rel(filepath.FromSlash(Absolute(from)), filepath.FromSlash(Absolute(to)))
	if err != nil {
		return to
	}
	return filepath.ToSlash(relative)
}

// IsWithin reports whether name is dir or below it.
func IsWithin(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Upwards returns a name and the directories above it, the nearest first.
func Upwards(name string) []string {
	names := []string{name}
	for ; path.Dir(name) != name; name = path.Dir(name) {
		names = append(names, path.Dir(name))
	}
	return names
}
