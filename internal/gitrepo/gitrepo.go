// Package gitrepo reads from git repositories, through the git program.
package gitrepo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0"), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Head returns the branch and the commit that dir has checked out, if it is in a repository.
// A detached HEAD has no branch.
func Head(ctx context.Context, dir string) (branch, commit string) {
	out, _ := run(ctx, dir, nil, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")
	commit, branch, _ = strings.Cut(out, "\n")
	if branch == "HEAD" {
		return "", commit
	}
	return branch, commit
}

// Export writes the files of a revision to top, and returns where dir is among
// them. The repository, its index and its work tree stay as they are.
func Export(ctx context.Context, dir, revision, top string) (prefix string, err error) {
	out, err := run(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", err
	}
	repository, prefix, _ := strings.Cut(out, "\n")
	tree, err := run(ctx, dir, nil, "rev-parse", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return "", err
	}
	index := top + ".index"
	defer os.Remove(index)
	env := []string{"GIT_INDEX_FILE=" + index}
	if _, err = run(ctx, repository, env, "read-tree", "--no-sparse-checkout", tree); err == nil {
		_, err = run(ctx, repository, env, "checkout-index", "--all", "--prefix="+top+string(filepath.Separator))
	}
	return prefix, err
}

// Clone makes a shallow clone of a branch in the empty directory dir, at commit
// if one is given. It returns the commit that is checked out.
func Clone(ctx context.Context, url, branch, commit, dir string) (string, error) {
	revision := commit
	if revision == "" {
		revision = "HEAD"
		if branch != "" {
			revision = "refs/heads/" + branch
		}
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--end-of-options", url, revision},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
	} {
		if _, err := run(ctx, dir, nil, args...); err != nil {
			// The URL may hold a token.
			return "", fmt.Errorf("cannot clone %s: %s", revision, strings.ReplaceAll(err.Error(), url, "the repository"))
		}
	}
	return run(ctx, dir, nil, "rev-parse", "HEAD")
}
