package gitfs

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// resolve returns the commit that a revision names.
func resolve(ctx context.Context, dir, revision string) (string, error) {
	left, right, isRange := strings.Cut(revision, "...")
	if !isRange {
		return commitOf(ctx, dir, revision)
	}
	first, err := commitOf(ctx, dir, cmp.Or(left, "HEAD"))
	if err != nil {
		return "", err
	}
	second, err := commitOf(ctx, dir, cmp.Or(right, "HEAD"))
	if err != nil {
		return "", err
	}
	base, err := gitrepo.Output(ctx, dir, "merge-base", first, second)
	if err == nil {
		return base, nil
	}
	failure := diag.Errorf(diag.RevisionNotUsable, "the two sides of %s have no common commit here", revision)
	if isShallow(ctx, dir) {
		failure = failure.WithFix("the clone is shallow: run git fetch --deepen=100 origin %s %s until they have, or git fetch --unshallow", first, second)
	}
	return "", failure
}

func commitOf(ctx context.Context, dir, revision string) (string, error) {
	commit, err := gitrepo.Output(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	switch {
	case err == nil && !strings.HasPrefix(commit, "^"):
		return commit, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	failure := diag.Errorf(diag.RevisionNotUsable, "the repository has no commit %q", revision)
	switch {
	case strings.Contains(revision, ".."):
		return "", failure.WithFix("name one commit, or a merge base as A...B")
	case isShallow(ctx, dir):
		return "", failure.WithFix("the clone is shallow: run %s", fetchCommand(ctx, dir, revision))
	}
	return "", failure.WithFix("check the name").WithFix("run git fetch")
}

func isShallow(ctx context.Context, dir string) bool {
	answer, _ := gitrepo.Output(ctx, dir, "rev-parse", "--is-shallow-repository") // it only picks the advice
	return answer == "true"
}

var (
	ancestor   = regexp.MustCompile(`^(?:HEAD|@)(?:\^[12]?|~([0-9]*))$`)
	objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
	shortName  = regexp.MustCompile(`^[0-9a-f]{7,}$|[~^@:]|^$|^-`)
)

// fetchCommand returns the command that brings a revision into a shallow clone.
func fetchCommand(ctx context.Context, dir, revision string) string {
	if match := ancestor.FindStringSubmatch(revision); match != nil {
		return "git fetch --deepen=" + cmp.Or(match[1], "1")
	}
	if objectName.MatchString(revision) {
		return "git fetch --depth=1 origin " + revision
	}
	if shortName.MatchString(revision) { // a server takes neither abbreviations nor expressions
		return "git fetch --unshallow"
	}
	remotes, _ := gitrepo.Output(ctx, dir, "remote")
	for remote := range strings.FieldsSeq(remotes) {
		if branch, ok := strings.CutPrefix(revision, remote+"/"); ok {
			return quote.Command("git", "fetch", "--depth=1", remote, branch+":refs/remotes/"+revision)
		}
	}
	return quote.Command("git", "fetch", "--depth=1", "origin", revision+":"+revision)
}
