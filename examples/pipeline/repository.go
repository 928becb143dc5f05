package main

import (
	"archive/zip"
	"bytes"
	"context"
	"os/exec"
	"path"
	"strings"

	"github.com/tfclosure/tfclosure/graph/tfconfig"
)

// repository is the directory of a git repository, which may be bare.
type repository string

func (r repository) git(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = string(r)
	return cmd.Output()
}

// changed lists the files that differ in a range of revisions, with both names of a rename.
func (r repository) changed(ctx context.Context, revisions string) ([]string, error) {
	out, err := r.git(ctx, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", revisions, "--")
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == 0 }), err
}

// moduleDirs returns the directories of the local modules that a root module uses at a commit.
func (r repository) moduleDirs(ctx context.Context, commit, root string) ([]string, error) {
	out, err := r.git(ctx, "archive", "--format=zip", "-0", "--end-of-options", commit)
	if err != nil {
		return nil, err
	}
	files, err := zip.NewReader(bytes.NewReader(out), int64(len(out)))
	if err != nil {
		return nil, err
	}
	config, err := tfconfig.Load(files, path.Clean(root), &tfconfig.Options{OpenTofu: true})
	if err != nil {
		return nil, err
	}
	return config.LocalDirs(), nil
}
