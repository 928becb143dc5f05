package gitfs_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	r := repository{t, t.TempDir()}
	r.git("init", "--quiet", "--initial-branch=main")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "-c", "protocol.file.allow=always"}
	cmd := exec.Command(enginetest.Need(r.t, "git"), append(settings, args...)...)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func (r repository) write(files enginetest.Files) {
	(&enginetest.Workspace{T: r.t, Dir: r.dir}).Write(files)
}

func (r repository) commit(files enginetest.Files) string {
	r.write(files)
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message=test")
	return r.git("rev-parse", "HEAD")
}

func (r repository) open(revision string) *gitfs.Revision {
	r.t.Helper()
	opened, err := gitfs.Open(r.t.Context(), r.dir, revision)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, opened.Close()) })
	return opened
}

func text(t *testing.T, fsys fs.FS, name string) string {
	t.Helper()
	data, err := fs.ReadFile(fsys, name)
	require.NoError(t, err)
	return string(data)
}

func TestARevisionIsWhatACheckoutWouldHold(t *testing.T) {
	library := newRepository(t)
	library.commit(enginetest.Files{"main.tf": "in a submodule"})
	r := newRepository(t)
	r.git("submodule", "--quiet", "add", library.dir, "vendor/library")
	long := strings.Repeat("x", 200_000)
	r.write(enginetest.Files{
		".gitattributes": "*.bat text eol=crlf\n", "run.bat": "a\r\nb\r\n", "a/main.tf": "old", "a.b": "", "a/é ü.tf": "odd\n", "long": long,
	})
	require.NoError(t, os.Symlink("../a/main.tf", filepath.Join(r.dir, "vendor", "link.tf")))
	require.NoError(t, os.Symlink("a", filepath.Join(r.dir, "dir")))
	first := r.commit(nil)
	r.commit(enginetest.Files{"a/main.tf": "new"})

	revision := repository{t, filepath.Join(r.dir, "a")}.open("HEAD~1")
	assert.Equal(t, first, revision.Commit())
	for name, want := range map[string]string{
		"a/main.tf": "old", "vendor/link.tf": "old", "dir/main.tf": "old", "run.bat": "a\r\nb\r\n", "a.b": "",
		"a/é ü.tf": "odd\n", "long": long, "vendor/library/main.tf": "in a submodule",
	} {
		assert.Equal(t, want, text(t, revision, name), name)
	}
	require.NoError(t, fstest.TestFS(revision, "a/main.tf", "run.bat"))
	assert.Empty(t, r.git("status", "--porcelain"))
}

func TestASubmoduleThatIsNotCheckedOutIsKnownByItsCommit(t *testing.T) {
	library := newRepository(t)
	want := map[string]string{"vendor/library": library.commit(enginetest.Files{"main.tf": ""})}
	r := newRepository(t)
	r.git("submodule", "--quiet", "add", library.dir, "vendor/library")
	r.commit(nil)
	assert.Empty(t, r.open("HEAD").AbsentSubmodules())

	r.git("submodule", "--quiet", "deinit", "--all")
	assert.Equal(t, want, r.open("HEAD").AbsentSubmodules())
	tree, err := gitfs.WorkTree(t.Context(), r.dir)
	require.NoError(t, err)
	assert.Equal(t, want, tree.(interface{ AbsentSubmodules() map[string]string }).AbsentSubmodules())
}

func TestLinksThatLeadNowhereAreErrors(t *testing.T) {
	r := newRepository(t)
	links := map[string]string{"loop": "loop", "up": "../outside", "absolute": "/a"}
	for name, destination := range links {
		require.NoError(t, os.Symlink(destination, filepath.Join(r.dir, name)))
	}
	r.commit(enginetest.Files{"a": "", "outside": ""})
	revision := r.open("HEAD")
	for name := range links {
		_, err := revision.Open(name)
		assert.Error(t, err, name)
	}
}

func TestAShallowCloneWorksOrSaysWhatToFetch(t *testing.T) {
	origin := newRepository(t)
	first := origin.commit(enginetest.Files{"f": "1"})
	origin.git("branch", "topic")
	origin.commit(enginetest.Files{"f": "2"})
	origin.git("checkout", "--quiet", "topic")
	origin.commit(enginetest.Files{"f": "3"})

	for revision, want := range map[string]string{"HEAD~1": "1", "origin/main": "2", "main": "2", first: "1", "origin/main...": "1"} {
		clone := repository{t, t.TempDir()}
		clone.git("clone", "--quiet", "--depth=1", "file://"+filepath.ToSlash(origin.dir), ".")
		assert.Equal(t, "3", text(t, clone.open("HEAD"), "f"))
		for range 1 + strings.Count(revision, "...") { // first the branch, then the history
			_, err := gitfs.Open(t.Context(), clone.dir, revision)
			require.ErrorIs(t, err, diag.RevisionNotUsable)
			_, advice, _ := strings.Cut(diag.From(err)[0].Fixes[0], "run git ")
			advice, _, _ = strings.Cut(advice, " until")
			clone.git(strings.Fields(advice)...)
		}
		assert.Equal(t, want, text(t, clone.open(revision), "f"), revision)
	}
}

func TestAMissingBlobIsNotTakenForAMissingFile(t *testing.T) {
	r := newRepository(t)
	r.commit(enginetest.Files{"lost": "1", "kept": "2"})
	object := r.git("rev-parse", "HEAD:lost")
	require.NoError(t, os.Remove(filepath.Join(r.dir, ".git", "objects", object[:2], object[2:])))
	revision, err := gitfs.Open(t.Context(), r.dir, "HEAD")
	require.NoError(t, err)
	_, err = revision.Open("lost")
	assert.ErrorIs(t, err, diag.RevisionNotUsable)
	assert.Equal(t, "2", text(t, revision, "kept"))
	assert.ErrorIs(t, revision.Close(), diag.RevisionNotUsable)
}

func TestTheWorkTreeLacksWhatGitIgnores(t *testing.T) {
	r := newRepository(t)
	r.commit(enginetest.Files{".gitignore": "cache/\n*.log\n", "a/main.tf": "old"})
	r.write(enginetest.Files{"a/main.tf": "new", "a/cache/main.tf": "", "b/new.tf": "", "b/debug.log": ""})
	tree, err := gitfs.WorkTree(t.Context(), filepath.Join(r.dir, "a"))
	require.NoError(t, err)
	names, err := fs.Glob(tree, "*/*")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/main.tf", "b/new.tf"}, names)
	assert.Equal(t, "new", text(t, tree, "a/main.tf"))
	require.NoError(t, fstest.TestFS(tree, names...))

	dir, err := gitfs.Dir(t.Context(), filepath.Join(r.dir, "a"))
	require.NoError(t, err)
	assert.Equal(t, "a", dir)
}
