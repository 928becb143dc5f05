// Package gitrepo reads from git repositories, through the git program.
package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// Command returns a git command that is ready to start in dir, and that never asks for a password.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	return cmd
}

// Output runs git in dir, and returns what it prints, without the last newline.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := Command(ctx, dir, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Head returns the branch and the commit that dir has checked out, if it is in a repository.
// A detached HEAD has no branch.
func Head(ctx context.Context, dir string) (branch, commit string) {
	out, _ := Output(ctx, dir, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")
	commit, branch, _ = strings.Cut(out, "\n")
	if branch == "HEAD" {
		return "", commit
	}
	return branch, commit
}

// Behind counts the commits of a revision that HEAD lacks.
func Behind(ctx context.Context, dir, revision string) (int, error) {
	count, err := Output(ctx, dir, "rev-list", "--count", "--end-of-options", revision, "^HEAD", "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// Tracks reports whether the index has a file in dir, or below it.
func Tracks(ctx context.Context, dir string) (bool, error) {
	files, err := Output(ctx, dir, "ls-files")
	return files != "", err
}

// Clone makes a shallow clone of a branch in the empty directory dir, at commit
// if one is given. It returns the commit that is checked out.
func Clone(ctx context.Context, url, branch, commit, dir string) (string, error) {
	if branch != "" {
		branch = "refs/heads/" + branch
	}
	revision := cmp.Or(commit, branch, "HEAD")
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"fetch", "--quiet", "--depth=1", "--no-tags", "--end-of-options", url, revision},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
	} {
		if _, err := Output(ctx, dir, args...); err != nil {
			// The URL may hold a token.
			return "", fmt.Errorf("cannot clone %s: %s", revision, strings.ReplaceAll(err.Error(), url, "the repository"))
		}
	}
	return Output(ctx, dir, "rev-parse", "HEAD")
}

// Prefix returns the path of dir from the root of its repository. Outside a repository it is empty.
func Prefix(ctx context.Context, dir string) string {
	prefix, _ := Output(ctx, dir, "rev-parse", "--show-prefix")
	return prefix
}
