package stack

import (
	"maps"
	"path"
	"slices"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// used records that a root accounts for a changed file, and returns its name as callers see it.
func (a *analysis) used(r *root, name string) string {
	r.usedFiles = append(r.usedFiles, name)
	if a.after.files.IsCopy(name) {
		name = a.after.files.Real(name)
	}
	return a.shown(name)
}

// unaccounted reports the edits to configuration that no root is known to read. They may be for a root that was not found.
func (a *analysis) unaccounted() diag.List {
	accounted := a.accounted()
	names := slices.Concat(distinct(a.after.configuration, a.before.configuration), a.after.files.AbsentSubmodules())
	names = keep(names, func(name string) bool {
		isSearched := snapshot.IsWithin(a.options.Dir, name) && !a.isSkipped(name)
		return isSearched && !accounted[name] && len(a.diff.Changed(name)) > 0
	})
	if len(names) == 0 {
		return nil
	}
	for i, name := range names {
		names[i] = a.shown(name)
	}
	return diag.List{diag.Warningf(diag.NotARoot, "no root accounts for the changes to %s", quote.List(names, len(names))).
		WithFix("if a root module was not found, add it by name").WithFix("leave out the directory by name")}
}

func (a *analysis) accounted() map[string]bool {
	accounted := map[string]bool{}
	for _, settings := range a.loose {
		for _, s := range settings { // a file in which no setting has changed means what it did
			if isQuiet, isSeen := accounted[s.file]; isQuiet || !isSeen {
				accounted[s.file] = !s.hasChanged
			}
		}
	}
	for _, r := range a.roots {
		for _, name := range r.usedFiles {
			accounted[name] = true
		}
	}
	for _, s := range []*survey{a.after, a.before} {
		dirs := s.reachable(slices.Collect(maps.Keys(a.byDir)))
		for name := range s.namedFiles() {
			accounted[name] = true
		}
		for _, name := range s.configuration {
			isLoaded := snapshot.IsConfiguration(name) && (!snapshot.IsVarFile(name) || a.isLoadedUnasked(name))
			if dirs[path.Dir(name)] && isLoaded || s.files.IsCopy(name) {
				accounted[name] = true
			}
		}
	}
	for _, name := range slices.Collect(maps.Keys(accounted)) {
		if accounted[name] && len(a.diff.Changed(name)) > 0 {
			accounted[a.after.files.Real(name)], accounted[a.before.files.Real(name)] = true, true
		}
	}
	return accounted
}

// reachable returns directories, and all that they call, directly or not.
func (s *survey) reachable(pending []string) map[string]bool {
	seen := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if d := s.dirs[pending[0]]; d != nil && !seen[d.name] {
			seen[d.name] = true
			pending = append(pending, d.calls...)
			for _, unit := range d.units {
				pending = append(pending, unit.Module)
			}
		}
	}
	return seen
}
