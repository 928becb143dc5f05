package planner

import (
	"cmp"
	"context"
	"io/fs"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// compareWith returns what the request's revision, whose files are base, adds to the evidence.
func (p Planner) compareWith(ctx context.Context, in workspace.Inputs, values *instances.Values, base *gitfs.Revision) (found weighed, evidence instances.Evidence, err error) {
	root, revision := p.Setup.Root, p.Request.ChangedSince
	dir, err := gitfs.Dir(ctx, root)
	if err != nil {
		return found, evidence, err
	}
	if isUntracked(ctx, base, root, dir) {
		found.notes = append(found.notes, diag.Warningf(diag.NotTracked, "git does not track %s, so %s vouches for none of it", dir, revision).
			WithFix("add it to the repository").WithFix("select with %s", remedy.Pending))
	}
	difference, err := compare.FixedSince(in.Tree, base, dir)
	if err != nil {
		return found, evidence, err
	}
	if difference.Unbounded != "" {
		found.notes = append(found.notes, diag.Warningf(diag.FullPlanNeeded, "%s vouches for nothing, because %s", revision, difference.Unbounded))
	} else {
		evidence.Earlier = values.SinceRevision(difference)
	}
	if evidence.Applied, err = p.Records.Applied(ctx); err != nil {
		return found, evidence, err
	}

	upstream, _, isMergeBase := strings.Cut(revision, "...")
	upstream = cmp.Or(upstream, "HEAD")
	switch missing, _ := gitrepo.Behind(ctx, root, upstream); { // it fails on a branch that has no commit yet
	case missing > 0 && isMergeBase:
		found.isOthers, evidence.Others, err = p.gainsOf(ctx, in.Tree, upstream, base, dir)
		found.notes = append(found.notes, diag.Notef(diag.BranchBehind, "this branch is behind %s, and what has changed there is left alone", upstream))
	case missing > 0:
		found.notes = append(found.notes, diag.Warningf(diag.BranchBehind, "this branch is behind %s, so the plan undoes what was changed there", upstream).
			WithFix("merge %s, or rebase on it", upstream).WithFix("to select only the branch's own edits, compare with %s...", upstream))
	}
	return found, evidence, err
}

// gainsOf returns what a branch has edited since the base, and that with all that reads it.
func (p Planner) gainsOf(ctx context.Context, tree *config.Tree, branch string, base *gitfs.Revision, dir string) (edited, reached func(instances.Subject) bool, err error) {
	files, err := gitfs.Open(ctx, p.Setup.Root, branch)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(files.Close(), err) }()
	var difference compare.Difference
	tip, err := tree.LoadEarlier(files, dir)
	if err == nil {
		difference, err = compare.FixedSince(tip, base, dir)
	}
	if err != nil || difference.Unbounded != "" {
		return nil, nil, diag.Errorf(diag.BranchBehind, "this branch is behind %s, and what has changed there cannot be told", branch).WithFix("merge %s, or rebase on it", branch)
	}
	edited, reached = instances.Of(tip, p.Setup.Given()).Gains(difference)
	return edited, reached, nil
}

// CheckLeavesOthers refuses a plan that would undo what the revision's branch has gained.
func (o Outcome) CheckLeavesOthers(made *plan.Plan) error {
	if o.IsOthers == nil {
		return nil
	}
	var undone []string
	for change := range made.Mutations() {
		if address := change.Address(); o.IsOthers(instances.Subject{Block: address.Block(), At: address}) {
			undone = append(undone, address.String())
		}
	}
	for output := range made.Outputs() {
		if block := target.NewBlock(target.Address{}, target.Output, output.Name()); output.Action().Mutates() && o.IsOthers(instances.Subject{Block: block}) {
			undone = append(undone, block.String())
		}
	}
	if len(undone) == 0 {
		return nil
	}
	return diag.Errorf(diag.BranchBehind, "this branch is behind, and its plan would undo what has since been changed in %s", quote.List(undone, 10)).
		WithFix("merge, or rebase")
}

// isUntracked tells a directory that git ignores, or has not been given, from one that the branch has added.
func isUntracked(ctx context.Context, revision fs.FS, root, dir string) bool {
	if entries, _ := fs.ReadDir(revision, dir); len(entries) > 0 { // it fails where the revision lacks the directory
		return false
	}
	tracked, err := gitrepo.Tracks(ctx, root)
	return err == nil && !tracked
}
