package gitfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

var (
	errNotDirectory = errors.New("not a directory")
	errIsDirectory  = errors.New("is a directory")
)

// entry is a file, link or directory of a revision.
type entry struct {
	mode     fs.FileMode
	children []fs.DirEntry

	reader       *blobReader
	object, path string // in the repository of reader
}

func (e *entry) isLink() bool { return e.mode&fs.ModeSymlink != 0 }

func (e *entry) content() ([]byte, error) { return e.reader.read(e.object, e.path) }

// listing sorts the children again, since git takes a directory as if its name ended in a slash.
func (e *entry) listing() []fs.DirEntry {
	return slices.SortedFunc(slices.Values(e.children), func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
}

// info describes an entry under the name by which it was reached.
type info struct {
	entry *entry
	name  string
}

func (i info) Name() string       { return i.name }
func (i info) Mode() fs.FileMode  { return i.entry.mode }
func (i info) IsDir() bool        { return i.entry.mode.IsDir() }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

// Size reads the file, since filters can change its size.
func (i info) Size() int64 {
	if i.IsDir() {
		return 0
	}
	data, _ := i.entry.content() // Revision.Close reports a failure
	return int64(len(data))
}

// file is its own description, so that its size takes no second reading.
type file struct {
	info
	*bytes.Reader
}

func (f file) Size() int64                { return f.Reader.Size() }
func (f file) Stat() (fs.FileInfo, error) { return f, nil }
func (f file) Close() error               { return nil }

type directory struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *directory) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *directory) Close() error               { return nil }

func (d *directory) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: errIsDirectory}
}

func (d *directory) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	next := d.unread[:n:n]
	d.unread = d.unread[n:]
	return next, nil
}
