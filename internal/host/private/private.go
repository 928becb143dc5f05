// Package private writes files that may hold secrets.
package private

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Home makes .tfclosure in a directory, closed to other users and ignored by git, and returns its path.
func Home(dir string) (string, error) {
	home := HomePath(dir)
	ignore := filepath.Join(home, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return home, nil
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	return home, os.WriteFile(ignore, []byte("*\n"), 0o600)
}

// HomePath returns where Home is, without making it.
func HomePath(dir string) string { return filepath.Join(dir, ".tfclosure") }

// WriteFile replaces a file in one step, and waits until it is on the disk.
func WriteFile(path string, content io.WriterTo) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = content.WriteTo(file)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	Sync(filepath.Dir(path))
	return nil
}

// Sync makes a file, or a directory's entries, durable where the system can.
func Sync(path string) {
	if file, err := os.Open(path); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}
