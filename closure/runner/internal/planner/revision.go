package planner

import (
	"cmp"
	"context"
	"io/fs"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// earlierFiles is the revision that a work tree is compared with.
type earlierFiles struct {
	*gitfs.Revision
	dir      string    // where the root module is in it
	warnings diag.List // why the comparison may not show what the user expects
}

func openRevision(ctx context.Context, root, revision string) (earlierFiles, error) {
	dir, err := gitfs.Dir(ctx, root)
	if err != nil {
		return earlierFiles{}, err
	}
	files, err := gitfs.Open(ctx, root, revision)
	if err != nil {
		return earlierFiles{}, err
	}
	earlier := earlierFiles{Revision: files, dir: dir, warnings: warnIfBehind(ctx, root, revision)}
	if earlier.isUntracked(ctx, root) {
		warning := diag.Warningf(diag.NotTracked, "git does not track %s, so all of it counts as changed since %s", dir, revision).
			WithFix("add it to the repository").
			WithFix("if it is a generated copy, select with %s or %s", remedy.Targets, remedy.Files)
		earlier.warnings = append(earlier.warnings, warning)
	}
	return earlier, nil
}

// isUntracked tells a directory that git ignores, or has not been given, from one that the branch has added.
func (e earlierFiles) isUntracked(ctx context.Context, root string) bool {
	if entries, _ := fs.ReadDir(e, e.dir); len(entries) > 0 { // it fails where the revision lacks the directory
		return false
	}
	tracked, err := gitrepo.Tracks(ctx, root)
	return err == nil && !tracked
}

func warnIfBehind(ctx context.Context, root, revision string) diag.List {
	upstream, _, isMergeBase := strings.Cut(revision, "...")
	upstream = cmp.Or(upstream, "HEAD")
	missing, err := gitrepo.Behind(ctx, root, upstream)
	if err != nil || missing == 0 { // it fails on a branch that has no commit yet
		return nil
	}
	commits := "commits"
	if missing == 1 {
		commits = "commit"
	}
	consequence := "the plan undoes what was changed there"
	if isMergeBase {
		consequence = "the plan undoes what was changed there in the objects that it selects"
	}
	warning := diag.Warningf(diag.BranchBehind, "this branch is %d %s behind %s, so %s", missing, commits, upstream, consequence).
		WithFix("merge %s, or rebase on it", upstream)
	if !isMergeBase {
		warning = warning.WithFix("to select only the branch's own edits, compare with %s...", upstream)
	}
	return diag.List{warning}
}
