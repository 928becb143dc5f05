// Package checkout finds the project's files from a test, also in a build with -trimpath.
package checkout

import (
	"os"
	"path/filepath"
)

// top is found before any test can change the working directory.
var top = func() string {
	dir, _ := os.Getwd() // without it, no file is found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testing", "checkout")); err == nil {
			break
		}
	}
	return dir
}()

// Path returns where a file of the project is.
func Path(name string) string { return filepath.Join(top, filepath.FromSlash(name)) }
