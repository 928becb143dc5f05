package workspace

import (
	"io/fs"
	"os"
)

// overlay is a file system in which some files are those at other paths.
type overlay struct {
	fs.FS
	instead map[string]string
}

func (o overlay) Open(name string) (fs.File, error) {
	if path, replaced := o.instead[name]; replaced {
		return os.Open(path)
	}
	return o.FS.Open(name)
}

func (o overlay) Stat(name string) (fs.FileInfo, error) {
	if path, replaced := o.instead[name]; replaced {
		return os.Stat(path)
	}
	return fs.Stat(o.FS, name)
}

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(o.FS, name) }
func (o overlay) ReadLink(name string) (string, error)       { return fs.ReadLink(o.FS, name) }
func (o overlay) Lstat(name string) (fs.FileInfo, error)     { return fs.Lstat(o.FS, name) }
