// Package links follows symbolic links to files that may not exist yet.
package links

import (
	"os"
	"path/filepath"
)

// maxLinks ends a loop of links, which the system then refuses to open.
const maxLinks = 40

// Resolve returns where a file at path is, or would be if it were created.
func Resolve(path string) string {
	linksLeft := maxLinks
	return resolve(path, &linksLeft)
}

func resolve(path string, linksLeft *int) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = resolve(parent, linksLeft)
	path = filepath.Join(parent, filepath.Base(path))
	destination, err := os.Readlink(path)
	if err != nil || *linksLeft == 0 {
		return path
	}
	if !filepath.IsAbs(destination) {
		destination = filepath.Join(parent, destination)
	}
	*linksLeft--
	return resolve(destination, linksLeft)
}
