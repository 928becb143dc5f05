package gitfs

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
)

// WorkTree returns the files of the repository that holds dir, with edits and new files, but
// without those that git ignores. No revision has these, so each would look like a change.
//
// It refuses a sparse checkout, in which all that is left out would look deleted.
func WorkTree(ctx context.Context, dir string) (fs.FS, error) {
	top, _, err := locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	sparse, _ := gitrepo.Output(ctx, top, "config", "--bool", "core.sparseCheckout") // it fails where that is not set
	if sparse == "true" {
		return nil, diag.Errorf(diag.RevisionNotUsable, "the checkout is sparse, so the work tree lacks files").
			WithFix("compare with the commit HEAD instead").WithFix("run git sparse-checkout disable")
	}
	listing, err := gitrepo.Output(ctx, top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, diag.Errorf(diag.RevisionNotUsable, "cannot list the ignored files: %w", err)
	}
	w := workTree{files: os.DirFS(top), ignored: map[string]bool{}, absent: map[string]string{}}
	for name := range strings.SplitSeq(listing, "\x00") {
		w.ignored[strings.TrimSuffix(name, "/")] = true
	}
	if err := w.findAbsent(ctx, top, "."); err != nil {
		return nil, diag.Errorf(diag.RevisionNotUsable, "cannot list the submodules: %w", err)
	}
	return w, nil
}

// findAbsent records the submodules that are not checked out, for the repository at a directory below top.
func (w workTree) findAbsent(ctx context.Context, top, at string) error {
	listing, err := gitrepo.Output(ctx, filepath.Join(top, filepath.FromSlash(at)), "ls-files", "-z", "--stage")
	for line := range strings.SplitSeq(listing, "\x00") {
		rest, isSubmodule := strings.CutPrefix(line, "160000 ")
		if !isSubmodule {
			continue
		}
		header, name, _ := strings.Cut(rest, "\t")
		name = path.Join(at, name)
		if isRepository(filepath.Join(top, filepath.FromSlash(name))) {
			err = cmp.Or(err, w.findAbsent(ctx, top, name))
		} else {
			w.absent[name], _, _ = strings.Cut(header, " ")
		}
	}
	return err
}

// AbsentSubmodules is as for a [Revision].
func (w workTree) AbsentSubmodules() map[string]string { return maps.Clone(w.absent) }

func isRepository(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}

type workTree struct {
	files   fs.FS
	ignored map[string]bool
	absent  map[string]string
}

func (w workTree) hides(name string) bool {
	for ; fs.ValidPath(name) && name != "."; name = path.Dir(name) {
		if w.ignored[name] || path.Base(name) == ".git" {
			return true
		}
	}
	return false
}

// unlessHidden runs an operation on a file that git does not ignore.
func unlessHidden[T any](w workTree, name string, operation func(fs.FS, string) (T, error)) (T, error) {
	if w.hides(name) {
		var nothing T
		return nothing, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return operation(w.files, name)
}

func (w workTree) Stat(name string) (fs.FileInfo, error)  { return unlessHidden(w, name, fs.Stat) }
func (w workTree) Lstat(name string) (fs.FileInfo, error) { return unlessHidden(w, name, fs.Lstat) }
func (w workTree) ReadLink(name string) (string, error)   { return unlessHidden(w, name, fs.ReadLink) }

func (w workTree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := unlessHidden(w, name, fs.ReadDir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return w.hides(path.Join(name, e.Name())) }), err
}

func (w workTree) Open(name string) (fs.File, error) {
	info, err := w.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return w.files.Open(name)
	}
	entries, err := w.ReadDir(name)
	if err != nil {
		return nil, err
	}
	return &directory{info, entries}, nil
}
