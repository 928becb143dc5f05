package snapshot

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Overlay is a repository as the engine sees it under Terragrunt: the files of the
// unit's directory lie over those of its module's, and the generated ones over both.
type Overlay struct {
	Files        *FS
	Module, Unit string
	Generated    map[string][]byte // by their names within Module
}

// Origin returns where a file really is. A generated file is taken to be in the unit.
func (o Overlay) Origin(name string) string {
	if o.Module == o.Unit || name == o.Module || !IsWithin(o.Module, name) {
		return name
	}
	inUnit := path.Join(o.Unit, Relative(o.Module, name))
	if _, isGenerated := o.generated(name); isGenerated || o.Files.Has(inUnit) {
		return inUnit
	}
	return name
}

func (o Overlay) generated(name string) ([]byte, bool) {
	if len(o.Generated) == 0 || !IsWithin(o.Module, name) {
		return nil, false
	}
	text, found := o.Generated[Relative(o.Module, name)]
	return text, found
}

// Open implements [fs.FS].
func (o Overlay) Open(name string) (fs.File, error) {
	if text, found := o.generated(name); found {
		return newMemoryFile(name, text), nil
	}
	return o.Files.Open(o.Origin(name))
}

// Stat implements [fs.StatFS].
func (o Overlay) Stat(name string) (fs.FileInfo, error) {
	if text, found := o.generated(name); found {
		return newMemoryFile(name, text), nil
	}
	return o.Files.Stat(o.Origin(name))
}

// ReadDir implements [fs.ReadDirFS].
func (o Overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := o.Files.ReadDir(name)
	if !IsWithin(o.Module, name) {
		return entries, err
	}
	within := Relative(o.Module, name)
	above, _ := o.Files.ReadDir(path.Join(o.Unit, within)) // the unit need not have it
	isOnlyInUnit := errors.Is(err, fs.ErrNotExist) && within != "." && len(above) > 0
	if err != nil && !isOnlyInUnit {
		return nil, err
	}
	entries = slices.Concat(entries, above)
	for generated, text := range o.Generated {
		if path.Dir(generated) == within {
			entries = append(entries, fs.FileInfoToDirEntry(newMemoryFile(generated, text)))
		}
	}
	return lastOfEachName(entries), nil
}

// lastOfEachName makes one sorted listing of several.
func lastOfEachName(entries []fs.DirEntry) []fs.DirEntry {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() })
}

// memoryFile is an open file, and its own description.
type memoryFile struct {
	*bytes.Reader
	name string
}

func newMemoryFile(name string, text []byte) memoryFile {
	return memoryFile{bytes.NewReader(text), path.Base(name)}
}

func (f memoryFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f memoryFile) Close() error               { return nil }
func (f memoryFile) Name() string               { return f.name }
func (f memoryFile) Mode() fs.FileMode          { return 0o644 }
func (f memoryFile) ModTime() time.Time         { return time.Time{} }
func (f memoryFile) IsDir() bool                { return false }
func (f memoryFile) Sys() any                   { return nil }
