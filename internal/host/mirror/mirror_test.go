package mirror_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/host/mirror"
)

func TestNamedDirectoriesAreRealAndWhatProvidersWriteIsKept(t *testing.T) {
	top := t.TempDir()
	require.NoError(t, os.CopyFS(top, fstest.MapFS{
		"root/main.tf": {Data: []byte("whole")}, "root/src/a.py": {Data: []byte("a")}, "root/src/b.py": {Data: []byte("b")}, "lib/c.py": {Data: []byte("c")},
	}))
	never := func(string) bool { return false }
	m, err := mirror.Build(t.TempDir(), filepath.Join(top, "root"), mirror.Overlay{Files: map[string][]byte{"main.tf": []byte("cut")}, Hides: never})
	require.NoError(t, err)
	require.NoError(t, m.Fill([]string{"src", "../lib", "main.tf", "absent", "..", "../root"}))
	for _, name := range []string{"src", "../lib"} {
		info, err := os.Lstat(filepath.Join(m.Root, name))
		require.NoError(t, err)
		assert.True(t, info.IsDir(), name)
	}

	require.NoError(t, os.CopyFS(m.Root, fstest.MapFS{"build/x.zip": {Data: []byte("zip")}, "src/new.py": {Data: []byte("new")}}))
	require.NoError(t, os.WriteFile(filepath.Join(m.Root, "src", "b.py"), []byte("rewritten"), 0o644))
	require.NoError(t, os.Chtimes(filepath.Join(m.Root, "src", "b.py"), time.Time{}, time.Unix(1, 0)))
	require.NoError(t, m.Harvest(never))
	for name, want := range map[string]string{"main.tf": "whole", "build/x.zip": "zip", "src/a.py": "a", "src/b.py": "rewritten", "src/new.py": "new"} {
		got, err := fs.ReadFile(os.DirFS(top), "root/"+name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
