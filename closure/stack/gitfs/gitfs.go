// Package gitfs gives a git revision, or the work tree, as an [fs.FS].
//
// It runs the git program, and leaves the repository, its index and its work tree as they are.
// Both file systems start at the top of the repository, so that they can be compared:
//
//	before, err := gitfs.Open(ctx, ".", "origin/main...")
//	defer before.Close()
//	after, err := gitfs.WorkTree(ctx, ".")
package gitfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
)

// Revision is the files of one commit, as a checkout would write them: with the
// repository's line endings and filters applied. It follows symbolic links that stay inside
// it, and has the submodules that are checked out. It is safe for concurrent use.
type Revision struct {
	commit  string
	entries map[string]*entry
	readers []*blobReader
	absent  map[string]string
}

var (
	_ fs.ReadDirFS  = (*Revision)(nil)
	_ fs.StatFS     = (*Revision)(nil)
	_ fs.ReadLinkFS = (*Revision)(nil)
)

// Open opens a revision of the repository that holds dir. The revision is any that git
// knows; A...B is the merge base of the two, and A... that of A and HEAD. A file is read
// when it is opened, for which ctx must not have ended.
//
// The error has the code diag.RevisionNotUsable. In a shallow clone, it says what to fetch.
func Open(ctx context.Context, dir, revision string) (*Revision, error) {
	top, _, err := locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	commit, err := resolve(ctx, top, revision)
	if err != nil {
		return nil, err
	}
	r := &Revision{commit: commit, absent: map[string]string{}, entries: map[string]*entry{".": {mode: fs.ModeDir | 0o755}}}
	if err := r.list(ctx, top, commit, "."); err != nil {
		return nil, diag.Errorf(diag.RevisionNotUsable, "cannot list the files of %s: %w", revision, err)
	}
	return r, nil
}

// Dir returns where dir is in its repository: "." at the top, and with forward slashes.
func Dir(ctx context.Context, dir string) (string, error) {
	_, prefix, err := locate(ctx, dir)
	return prefix, err
}

func locate(ctx context.Context, dir string) (top, prefix string, err error) {
	out, err := gitrepo.Output(ctx, dir, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", "", diag.Errorf(diag.RevisionNotUsable, "cannot find the repository: %w", err).WithFix("run inside the work tree of a git repository")
	}
	top, prefix, _ = strings.Cut(out, "\n")
	return top, path.Clean(prefix), nil
}

// list adds the files of a commit of the repository in workTree, below the directory at.
func (r *Revision) list(ctx context.Context, workTree, commit, at string) error {
	listing, err := gitrepo.Output(ctx, workTree, "ls-tree", "-r", "-t", "-z", "--full-tree", commit)
	if err != nil {
		return err
	}
	reader := &blobReader{ctx: ctx, dir: workTree}
	r.readers = append(r.readers, reader)
	for line := range strings.SplitSeq(listing, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(header) // mode, type, object
		full := path.Join(at, name)
		parent := r.entries[path.Dir(full)]
		if len(fields) != 3 || !fs.ValidPath(name) || parent == nil {
			continue
		}
		e := &entry{mode: cmp.Or(modes[fields[0]], 0o644), object: fields[2], path: name, reader: reader}
		r.entries[full] = e
		parent.children = append(parent.children, fs.FileInfoToDirEntry(info{e, path.Base(name)}))
		if fields[1] != "commit" {
			continue
		}
		// A submodule that is not checked out is empty, as it is in the work tree.
		submodule := filepath.Join(workTree, filepath.FromSlash(name))
		if !isRepository(submodule) {
			r.absent[full] = e.object
			continue
		}
		if err := r.list(ctx, submodule, e.object, full); err != nil {
			return diag.Errorf(diag.RevisionNotUsable, "the submodule %s lacks the commit %s", full, e.object).
				WithFix("run git fetch origin %s in it", e.object)
		}
	}
	return nil
}

// modes holds those of git that are not a plain file's. A submodule is a directory.
var modes = map[string]fs.FileMode{"040000": fs.ModeDir | 0o755, "160000": fs.ModeDir | 0o755, "120000": fs.ModeSymlink | 0o777, "100755": 0o755}

// Commit returns the full name of the commit.
func (r *Revision) Commit() string { return r.commit }

// AbsentSubmodules returns the commit of each submodule that is not checked out, by its directory, which is empty.
func (r *Revision) AbsentSubmodules() map[string]string { return maps.Clone(r.absent) }

// Close ends the git processes. It returns the first error in reading a file, since
// a caller may have taken that file as missing.
func (r *Revision) Close() (failure error) {
	if r == nil {
		return nil
	}
	for _, reader := range r.readers {
		failure = cmp.Or(failure, reader.close())
	}
	return failure
}

var errLinkLoop = errors.New("too many levels of symbolic links")

// find walks to an entry. It follows a link in the last place only if asked to.
func (r *Revision) find(name string, followLast bool) (*entry, error) {
	const maxLinks = 40
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	if e := r.entries[name]; e != nil && !e.isLink() {
		return e, nil
	}
	at, links := ".", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		e := r.entries[next]
		if e == nil {
			return nil, fs.ErrNotExist
		}
		if !e.isLink() || len(rest) == 0 && !followLast {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return nil, errLinkLoop
		}
		destination, err := e.content()
		if err != nil {
			return nil, err
		}
		if path.IsAbs(string(destination)) {
			return nil, fs.ErrNotExist
		}
		rest = append(strings.Split(string(destination), "/"), rest...)
	}
	return r.entries[at], nil
}

// Open implements [fs.FS].
func (r *Revision) Open(name string) (fs.File, error) {
	e, err := r.find(name, true)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if e.mode.IsDir() {
		return &directory{info{e, path.Base(name)}, e.listing()}, nil
	}
	data, err := e.content()
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file{info{e, path.Base(name)}, bytes.NewReader(data)}, nil
}

// ReadDir implements [fs.ReadDirFS].
func (r *Revision) ReadDir(name string) ([]fs.DirEntry, error) {
	e, err := r.find(name, true)
	if err == nil && !e.mode.IsDir() {
		err = errNotDirectory
	}
	if err != nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: err}
	}
	return e.listing(), nil
}

// Stat implements [fs.StatFS].
func (r *Revision) Stat(name string) (fs.FileInfo, error) { return r.stat(name, true) }

// Lstat implements [fs.ReadLinkFS].
func (r *Revision) Lstat(name string) (fs.FileInfo, error) { return r.stat(name, false) }

func (r *Revision) stat(name string, followLast bool) (fs.FileInfo, error) {
	e, err := r.find(name, followLast)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return info{e, path.Base(name)}, nil
}

// ReadLink implements [fs.ReadLinkFS].
func (r *Revision) ReadLink(name string) (string, error) {
	e, err := r.find(name, false)
	if err == nil && !e.isLink() {
		err = fs.ErrInvalid
	}
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	destination, err := e.content()
	return string(destination), err
}
