package workspace

import (
	"io/fs"
	"os"
)

// overlay is a file system in which some files are those at other paths.
type overlay struct {
	files
	instead map[string]string
}

func (o overlay) Open(name string) (fs.File, error) {
	if path, replaced := o.instead[name]; replaced {
		return os.Open(path)
	}
	return o.files.Open(name)
}

func (o overlay) Stat(name string) (fs.FileInfo, error) {
	if path, replaced := o.instead[name]; replaced {
		return os.Stat(path)
	}
	return o.files.Stat(name)
}
