package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Overlay is a repository after Terragrunt has copied directories over others, and has generated files.
type Overlay struct {
	files *FS
	// sources holds the directory whose files lie over those of each, or "" for none.
	sources map[string]string
	// made holds the files and directories that are new, and madeIn lists them by their parents.
	made   map[string]memoryFile
	madeIn map[string][]fs.DirEntry
}

// ForUnit returns the repository as the engine sees it: the files of the unit's directory lie over
// those of its module's, and the generated ones, whose names are within the module, over both.
func (s *FS) ForUnit(unit, module string, generated map[string][]byte) *Overlay {
	o := s.newOverlay(map[string]string{module: unit})
	for name, text := range generated {
		if fs.ValidPath(name) {
			o.add(path.Join(module, name), text, 0o644)
		}
	}
	return o
}

// WithCopies returns the repository after directories have been copied, as for a stack of Terragrunt.
// sources holds the original of each new directory, or "" for an empty one. Earlier copies are dropped.
func (s *FS) WithCopies(sources map[string]string) *FS {
	if s.copies != nil {
		s = s.copies.files
	}
	o := s.newOverlay(sources)
	for dir := range sources {
		for ; dir != "." && !o.made[dir].IsDir(); dir = path.Dir(dir) {
			o.add(dir, nil, fs.ModeDir|0o755)
		}
	}
	return &FS{files: s.files, absent: s.absent, copies: o}
}

// IsCopy reports whether a file is one.
func (s *FS) IsCopy(name string) bool { return s.copies != nil && s.copies.Origin(name) != name }

func (s *FS) newOverlay(sources map[string]string) *Overlay {
	return &Overlay{files: s, sources: sources, made: map[string]memoryFile{}, madeIn: map[string][]fs.DirEntry{}}
}

func (o *Overlay) add(name string, text []byte, mode fs.FileMode) {
	o.made[name] = memoryFile{path.Base(name), text, mode}
	o.madeIn[path.Dir(name)] = append(o.madeIn[path.Dir(name)], fs.FileInfoToDirEntry(o.made[name]))
}

func (o *Overlay) isGenerated(name string) bool {
	made, isMade := o.made[name]
	return isMade && !made.IsDir()
}

// Origin returns where a file really is. A generated file is taken to be in the unit.
func (o *Overlay) Origin(name string) string {
	for _, dir := range Upwards(name) {
		if source := o.sources[dir]; source != "" && source != dir {
			if original := path.Join(source, Relative(dir, name)); o.isGenerated(name) || o.files.Has(original) {
				return original
			}
		}
	}
	return name
}

// Open implements [fs.FS].
func (o *Overlay) Open(name string) (fs.File, error) {
	if o.isGenerated(name) {
		return o.made[name].open(), nil
	}
	return o.files.Open(o.Origin(name))
}

// Stat implements [fs.StatFS].
func (o *Overlay) Stat(name string) (fs.FileInfo, error) {
	if made, isMade := o.made[name]; isMade {
		return made, nil
	}
	return o.files.Stat(o.Origin(name))
}

// ReadDir implements [fs.ReadDirFS].
func (o *Overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	below, belowErr := o.files.ReadDir(name)
	above, err := o.files.ReadDir(o.Origin(name))
	// A module must exist, but need not have every directory that its unit has.
	isOnlyInUnit := o.sources[name] == "" && errors.Is(belowErr, fs.ErrNotExist)
	if !isOnlyInUnit {
		err = cmp.Or(belowErr, err)
	}
	if err != nil && !o.made[name].IsDir() {
		return nil, err
	}
	entries := slices.Concat(below, above, o.madeIn[name])
	slices.Reverse(entries) // the last of each name is kept
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

// memoryFile is a file or a directory, and its own description.
type memoryFile struct {
	name string
	text []byte
	mode fs.FileMode
}

func (f memoryFile) Name() string       { return f.name }
func (f memoryFile) Size() int64        { return int64(len(f.text)) }
func (f memoryFile) Mode() fs.FileMode  { return f.mode }
func (f memoryFile) ModTime() time.Time { return time.Time{} }
func (f memoryFile) IsDir() bool        { return f.mode.IsDir() }
func (f memoryFile) Sys() any           { return nil }
func (f memoryFile) open() fs.File      { return openFile{bytes.NewReader(f.text), f} }

type openFile struct {
	*bytes.Reader
	info memoryFile
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }
