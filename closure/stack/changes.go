package stack

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/target"
)

// compare finds what has changed in a root itself. Its links are followed later.
func (a *analysis) compare(r *root, tree *config.Tree) error {
	if a.before.dirs[r.dir] == nil {
		r.affectAll(Reason{Cause: tfconfig.Added})
		return nil
	}
	earlier := a.before.viewOf(r.dir)
	difference, err := compare.Since(tree, earlier.files, earlier.dir, a.computedPaths(r, tree))
	if err != nil {
		return r.view.locateAll(err)
	}
	for _, note := range difference.Notes {
		note.Summary = "in " + a.shown(r.dir) + ", " + note.Summary
		a.note(r, note)
	}
	r.remove(difference.Removed)
	if difference.Unbounded != "" {
		a.affectAllAndFormerReaders(r, Reason{Cause: tfconfig.Unbounded, Detail: difference.Unbounded})
		return nil
	}
	for _, block := range difference.Changed {
		found := difference.Reasons[block]
		reason := Reason{Cause: tfconfig.Cause(found.Cause), Detail: found.Detail}
		if reason.Cause == tfconfig.FileChanged {
			reason.Detail = a.shown(r.view.overlay.Origin(path.Join(r.view.dir, found.Detail)))
		}
		r.seed(block, reason)
	}
	a.compareUnit(r, tree.Graph)
	a.compareLooseFiles(r, tree)
	a.compareComputedSources(r, tree.Graph)
	return nil
}

// affectAllAndFormerReaders is for a change that may have moved the root's state.
func (a *analysis) affectAllAndFormerReaders(r *root, reason Reason) {
	r.affectAll(reason)
	if a.before.dirs[r.dir] != nil {
		_, r.states = a.before.statesOf(r.dir, nil)
	}
}

func (a *analysis) fileChanged(name string) Reason {
	return Reason{Cause: tfconfig.FileChanged, Detail: a.shown(name)}
}

func (a *analysis) compareUnit(r *root, g *graph.Graph) {
	was, now := a.before.unitIn(r.dir), r.unit
	if was == nil && now == nil {
		return
	}
	if was == nil || now == nil || was.Err != nil {
		a.affectAllAndFormerReaders(r, Reason{Cause: tfconfig.Unbounded, Detail: "its terragrunt.hcl is new, is gone, or could not be read before"})
		return
	}
	for _, change := range a.changedSettings(was.Settings, now.Settings) {
		a.affectAllAndFormerReaders(r, change.reason("Terragrunt's "+change.name))
	}
	for _, change := range a.changedSettings(was.Inputs, now.Inputs) {
		reason := change.reason(strings.TrimSpace("Terragrunt's input " + change.name))
		if now.Source != terragrunt.Local {
			r.affectAll(reason)
		}
		if reason.Cause == tfconfig.Edited {
			reason.Cause = tfconfig.ValueChanged
		}
		for _, variable := range variablesSetBy(g, change.name) {
			r.seed(variable, reason)
		}
	}
	if now.Source == terragrunt.Local {
		return
	}
	// Terragrunt copies the unit's files into a module that we cannot see, which may read any of them.
	names := keep(a.changedIn(r.dir), func(name string) bool { return !slices.Contains(now.Files, name) && !syntaxOrProse(name) })
	for _, name := range now.VarFiles {
		names = append(names, a.diff.Changed(path.Join(now.Module, name))...)
	}
	if now.Source == terragrunt.Unresolved && a.moduleChange() != "" {
		names = append(names, a.moduleChange())
	}
	if len(names) > 0 {
		r.affectAll(a.fileChanged(names[0]))
	}
	if len(r.seeds) > 0 || len(r.removed) > 0 {
		r.affectAll(Reason{Cause: tfconfig.Edited, Detail: "the files that are added to a module which is not installed"})
	}
}

// syntaxOrProse reports whether a file is compared by meaning, or is for people.
func syntaxOrProse(name string) bool {
	return slices.Contains([]string{".tf", ".tofu", ".md"}, path.Ext(name))
}

type settingChange struct{ name, file string }

func (c settingChange) reason(what string) Reason {
	if c.file != "" {
		return Reason{Cause: tfconfig.FileChanged, Detail: c.file}
	}
	return Reason{Cause: tfconfig.Edited, Detail: what}
}

func (a *analysis) changedSettings(was, now map[string]terragrunt.Setting) (changes []settingChange) {
	all := maps.Clone(was)
	maps.Copy(all, now)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if was[name].Digest != now[name].Digest {
			changes = append(changes, settingChange{name: name})
		} else if file := now[name].ChangedFile; file != "" {
			changes = append(changes, settingChange{name, a.shown(file)})
		}
	}
	return changes
}

func (a *analysis) compareLooseFiles(r *root, tree *config.Tree) {
	for _, name := range tree.Root.Module.Names(target.Variable) {
		if file := a.loose.change(r.dir, name); file != "" {
			reason := Reason{Cause: tfconfig.ValueChanged, Detail: "if it is run with " + a.shown(file)}
			r.seed(target.NewBlock(target.Address{}, target.Variable, name), reason)
		}
	}
	file := a.loose.change(r.dir, backendSettings)
	if file == "" {
		return
	}
	_, states := a.after.statesOf(r.dir, nil)
	if a.ownerOf(file) == r.dir || slices.ContainsFunc(states, isVague) {
		r.affectAll(Reason{Cause: tfconfig.Unbounded, Detail: "its backend may be set by " + a.shown(file)})
	}
}

// compareComputedSources is for the calls whose source comes from variables, and so may be any local module.
func (a *analysis) compareComputedSources(r *root, g *graph.Graph) {
	for node := range g.Nodes(target.Module) {
		if node.Opaque && node.Source == "" && a.moduleChange() != "" {
			r.seed(node.Block, a.fileChanged(a.moduleChange()))
			r.outside = append(r.outside, node.Block)
		}
	}
}

func (a *analysis) findModuleChange() string {
	for _, name := range a.diff.Changed(".") {
		for dir := path.Dir(name); dir != "." && a.byDir[dir] == nil; dir = path.Dir(dir) {
			entries, _ := a.after.files.ReadDir(dir) // it may be gone
			if snapshot.IsConfiguration(name) || slices.ContainsFunc(entries, isSource) {
				return name
			}
		}
	}
	return ""
}

// changedIn returns the files that have changed in and below a directory, but not in the roots below it.
func (a *analysis) changedIn(dir string) []string {
	return keep(a.diff.Changed(dir), func(name string) bool {
		owner := a.ownerOf(name)
		return owner == dir || !snapshot.IsWithin(dir, owner)
	})
}

// compareUnreadable goes by files alone: those of the root, of the modules that it is known to call, and of Terragrunt.
func (a *analysis) compareUnreadable(r *root) {
	var changed []string
	for _, s := range []*survey{a.after, a.before} {
		for _, dir := range s.reachable(r.dir) {
			changed = append(changed, a.changedIn(dir)...)
		}
		if unit := s.unitIn(r.dir); unit != nil {
			for _, name := range unit.Files {
				changed = append(changed, a.diff.Changed(name)...)
			}
		}
	}
	if len(changed) > 0 {
		a.affectAllAndFormerReaders(r, Reason{Cause: Unreadable, Detail: a.shown(changed[0])})
	}
}

func (a *analysis) compareDeleted(r *root) {
	a.affectAllAndFormerReaders(r, Reason{Cause: Deleted})
	a.note(r, diag.Warningf(diag.RootDeleted, "the root module %s is gone, and nothing can plan what its state holds", a.shown(r.dir)).
		WithFix("destroy it from the earlier revision").WithFix("if it has only moved, take its state along"))
	tree, err := a.loadTree(a.before, r.dir)
	if err != nil {
		return
	}
	var blocks []target.Block
	for node := range tree.Graph.Nodes() {
		blocks = append(blocks, node.Block)
	}
	r.remove(blocks)
}
