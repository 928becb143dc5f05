package stack

import (
	"maps"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/target"
)

func checkPatterns(options Options) error {
	patterns := slices.Concat(options.AddRoots, options.SkipRoots)
	for _, l := range options.SkipLinks {
		patterns = append(patterns, l.Reader, l.Source)
	}
	for _, p := range patterns {
		if p == "" || path.IsAbs(p) || !doublestar.ValidatePattern(p) {
			return diag.Errorf(diag.Usage, "%q is not a pattern for directories", p).WithFix("write it relative to the directory that is searched, as in live/*/app")
		}
	}
	return nil
}

func matches(pattern, dir string) bool { return doublestar.MatchUnvalidated(path.Clean(pattern), dir) }

func (a *analysis) isSkipped(dir string) bool {
	for above := a.shown(dir); ; above = path.Dir(above) {
		if slices.ContainsFunc(a.options.SkipRoots, func(pattern string) bool { return matches(pattern, above) }) {
			return true
		}
		if path.Dir(above) == "." {
			return false
		}
	}
}

// chooseRoots takes the roots of both versions, so that one that is gone is not overlooked.
func (a *analysis) chooseRoots() error {
	dirs := maps.Clone(a.after.dirs)
	if a.before != nil {
		maps.Copy(dirs, a.before.dirs)
	}
	unmatched := slices.Clone(a.options.AddRoots)
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if !snapshot.IsWithin(a.options.Dir, dir) {
			continue
		}
		addsIt := func(pattern string) bool { return matches(pattern, a.shown(dir)) }
		unmatched = slices.DeleteFunc(unmatched, addsIt)
		if !a.isSkipped(dir) && (a.after.isRoot(dir) || a.wasRoot(dir) || slices.ContainsFunc(a.options.AddRoots, addsIt)) {
			r := a.after.newRoot(dir, 0)
			r.id = int64(len(a.roots))
			a.roots = append(a.roots, r)
			a.byDir[dir] = r
		}
	}
	if len(unmatched) > 0 {
		return diag.Errorf(diag.Usage, "the root %q matches no directory with configuration files", unmatched[0])
	}
	if len(a.roots) == 0 {
		a.notes = append(a.notes, diag.Warningf(diag.NotARoot, "no root module was found").
			WithDetail("A root has a backend, a provider configuration or a terragrunt.hcl, and nothing calls it.").WithFix("add the roots by name"))
	}
	return nil
}

// wasRoot reports whether a directory was a root, and has not just become a module.
// One that said where its state is stays of interest even then.
func (a *analysis) wasRoot(dir string) bool {
	if a.before == nil || !a.before.isRoot(dir) {
		return false
	}
	was, isGone := a.before.dirs[dir], a.after.dirs[dir] == nil
	hadState := was.hasBackend || was.units != nil
	return hadState || !a.after.called[dir] && (was.has(target.Provider) || isGone)
}

// isDeleted reports whether a root is gone, or has become a module that no longer says where its state is.
func (a *analysis) isDeleted(dir string) bool {
	now := a.after.dirs[dir]
	if now == nil {
		return !slices.ContainsFunc(snapshot.Upwards(dir)[1:], func(above string) bool { // a stack that cannot be read may still generate it
			unit := a.after.unitIn(above, 0)
			return unit != nil && unit.Err != nil && a.after.files.Has(path.Join(above, terragrunt.StackFileName))
		})
	}
	return (a.after.copied[dir] || a.after.called[dir] && !now.hasBackend) && !a.after.isRoot(dir) && a.wasRoot(dir)
}

// dropMoved leaves out a deleted root whose state another has taken over. The plan of that one shows what is gone.
func (a *analysis) dropMoved() {
	taken := map[stateid.ID]bool{}
	for _, r := range a.roots {
		for _, id := range r.states {
			taken[id] = taken[id] || !r.deleted && !isVague(id) && r.everything != nil
		}
	}
	a.roots = slices.DeleteFunc(a.roots, func(r *root) bool {
		isLeftBehind := slices.ContainsFunc(r.states, func(id stateid.ID) bool { return !taken[id] })
		return r.deleted && !isLeftBehind
	})
}
