package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// privateDataDir is a slice's TF_DATA_DIR, within a working directory of ours.
const privateDataDir = "data"

// WriteDataDir makes in dir what init would make for a slice, but without a backend.
func (w *Workspace) WriteDataDir(dir string, manifest []byte) error {
	modules := filepath.Join(dir, privateDataDir, "modules")
	if err := os.MkdirAll(modules, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(modules, "modules.json"), manifest, 0o600); err != nil {
		return err
	}
	providers := w.Path(w.DataDir, "providers")
	if _, err := os.Stat(providers); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Symlink(providers, filepath.Join(dir, privateDataDir, "providers"))
}

// PrivateEnv points the engine at what WriteDataDir has made in dir.
func (w *Workspace) PrivateEnv(dir string) []string {
	return []string{"TF_DATA_DIR=" + filepath.Join(dir, privateDataDir), "TF_WORKSPACE=" + w.Name}
}
