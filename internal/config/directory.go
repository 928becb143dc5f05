package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

// Directory resolves names as the engine does in its working directory.
type Directory struct {
	FS  fs.FS
	dir string
}

// NewDirectory returns the directory dir of fsys.
func NewDirectory(fsys fs.FS, dir string) Directory { return Directory{fsys, path.Clean(dir)} }

// Resolve returns the name within the file system.
func (d Directory) Resolve(name string) string {
	if path.IsAbs(name) {
		return cmp.Or(path.Clean(name)[1:], ".")
	}
	return path.Join(d.dir, name)
}

// Read returns the text of a file, within the limit on its size.
func (d Directory) Read(name string) ([]byte, error) {
	data, err := textin.ReadFile(d.FS, d.Resolve(name), hclsafe.MaxBytes)
	if errors.Is(err, textin.ErrTooLarge) {
		return nil, diag.Errorf(diag.InputTooLarge, "%w", err).At(diag.Range{File: name}).WithFix("split it into several files")
	} else if err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "cannot read the file: %w", err).At(diag.Range{File: name})
	}
	return data, nil
}

// Exists reports whether there is a file or directory of that name.
func (d Directory) Exists(name string) bool {
	_, err := fs.Stat(d.FS, d.Resolve(name))
	return err == nil
}

// HashFile hashes a file of any size. With an error, the sum is that of what could be read.
func HashFile(fsys fs.FS, name string) ([sha256.Size]byte, error) {
	content := sha256.New()
	file, err := fsys.Open(name)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(content, file)
	}
	return [sha256.Size]byte(content.Sum(nil)), err
}

// RealName resolves the relative symbolic links in a name, if the file system tells of them.
func RealName(fsys fs.FS, name string) string {
	const maxLinks = 40
	resolved, links := ".", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		destination, err := fs.ReadLink(fsys, next)
		if err != nil || path.IsAbs(destination) || links == maxLinks {
			resolved = next
			continue
		}
		links++
		rest = append(strings.Split(filepath.ToSlash(destination), "/"), rest...)
	}
	return resolved
}

// join returns where a local source leads from a module's directory. As in init, .. climbs from where a link to that leads.
func (d Directory) join(module, source string) string {
	if module == "." || !strings.Contains(source, "..") {
		return path.Join(module, source)
	}
	root, actual := RealName(d.FS, d.dir), RealName(d.FS, d.Resolve(module))
	if fromRoot, err := filepath.Rel(d.dir, actual); err == nil && actual != path.Join(root, module) {
		module = filepath.ToSlash(fromRoot)
	}
	return path.Join(module, source)
}
