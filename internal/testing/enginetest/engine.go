// Package enginetest runs the real engines for tests. scripts/test provides them.
package enginetest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Need returns the path of a program. Where it is missing the test is
// skipped, or under CI=true fails. With -short the test is always skipped.
func Need(t testing.TB, program string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out the tests that need %s", program)
	}
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH; run scripts/test", program)
	} else if err != nil {
		t.Skipf("%s is not on PATH; run scripts/test", program)
	}
	return path
}

// Each runs test once for each engine, in parallel subtests.
func Each(t *testing.T, test func(t *testing.T, engine string)) {
	t.Helper()
	for _, engine := range []string{"terraform", "tofu"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// Workspace is a root module in a temporary directory.
type Workspace struct {
	T      testing.TB
	Engine string
	Dir    string
}

// Files maps slash-separated paths to contents.
type Files map[string]string

// New returns a workspace that holds files. It is not initialised.
func New(t testing.TB, engine string, files Files) *Workspace {
	t.Helper()
	Need(t, engine)
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	w := &Workspace{T: t, Engine: engine, Dir: filepath.Join(top, "root")}
	require.NoError(t, os.Mkdir(w.Dir, 0o755))
	w.Write(files)
	return w
}

// Applied returns a workspace that holds files, initialised and applied.
func Applied(t testing.TB, engine string, files Files) *Workspace {
	t.Helper()
	w := New(t, engine, files)
	w.Run("init")
	w.Run("apply", "-auto-approve")
	return w
}

// Path returns where a file of the workspace is.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, filepath.FromSlash(name)) }

// Write adds or replaces files.
func (w *Workspace) Write(files Files) {
	w.T.Helper()
	for name, content := range files {
		require.NoError(w.T, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
		require.NoError(w.T, os.WriteFile(w.Path(name), []byte(content), 0o644))
	}
}

// Read returns a file's content.
func (w *Workspace) Read(name string) []byte {
	w.T.Helper()
	data, err := os.ReadFile(w.Path(name))
	require.NoError(w.T, err)
	return data
}

// Command returns an engine command that is ready to start.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.Engine, args...)
	cmd.Dir = w.Dir
	cmd.Env = append(cmd.Environ(), "TF_INPUT=0", "CHECKPOINT_DISABLE=1")
	return cmd
}

// Try runs the engine, and returns its standard output, or all its output and an error.
func (w *Workspace) Try(args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := w.Command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		out = append(out, stderr.Bytes()...)
	}
	return out, err
}

// Run is Try for a command that must succeed.
func (w *Workspace) Run(args ...string) []byte {
	w.T.Helper()
	out, err := w.Try(args...)
	require.NoError(w.T, err, "%s %v\n%s", w.Engine, args, out)
	return out
}

// PlanJSON plans with the given options and returns what show -json prints.
func (w *Workspace) PlanJSON(options ...string) []byte {
	w.T.Helper()
	file := filepath.Join(w.T.TempDir(), "plan")
	w.Run(append([]string{"plan", "-out=" + file}, options...)...)
	return w.Run("show", "-json", file)
}
