package stack

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// compare finds what has changed in a root itself. Its links are followed later.
func (a *analysis) compare(r *root, tree *config.Tree) error {
	if a.before.dirs[r.dir] == nil {
		r.affectAll(Reason{Cause: tfconfig.Added})
		return nil
	}
	earlier := a.before.viewOf(r.dir, r.variant)
	difference, err := compare.TextSince(tree, earlier.files, earlier.dir)
	if err != nil {
		return r.view.locateAll(err)
	}
	for _, unseen := range difference.Notes { // as of another engine, or of providers that were not locked
		r.affectAll(Reason{Cause: tfconfig.Unbounded, Detail: unseen.Summary})
	}
	r.remove(difference.Removed)
	if difference.Unbounded != "" {
		a.affectAllAndFormerReaders(r, Reason{Cause: tfconfig.Unbounded, Detail: difference.Unbounded})
		return nil
	}
	for _, block := range difference.Changed {
		found := difference.Reasons[block]
		r.seed(block, Reason{Cause: tfconfig.Cause(found.Cause), Detail: found.Detail})
	}
	a.compareFiles(r, tree)
	for node := range tree.Graph.Nodes(target.Variable) {
		if tree.Declared(node.Block).Part("validation") != nil {
			r.validated = append(r.validated, node.Block)
		}
	}
	a.compareUnit(r, tree.Graph)
	a.compareLooseFiles(r, tree.Graph)
	return nil
}

// affectAllAndFormerReaders is for a change that may have moved the root's state.
func (a *analysis) affectAllAndFormerReaders(r *root, reason Reason) {
	r.affectAll(reason)
	if a.before.dirs[r.dir] != nil {
		_, r.states = a.before.statesOf(a.before.newRoot(r.dir, r.variant), nil)
	}
}

func (a *analysis) fileChanged(r *root, name string) Reason {
	return Reason{Cause: tfconfig.FileChanged, Detail: a.used(r, name)}
}

func (a *analysis) compareUnit(r *root, g *graph.Graph) {
	was, now := a.before.unitIn(r.dir, r.variant), r.unit
	if was == nil && now == nil {
		return
	}
	if len(a.before.unitsIn(r.dir)) != len(a.after.unitsIn(r.dir)) || was.Err != nil {
		a.affectAllAndFormerReaders(r, Reason{Cause: tfconfig.Unbounded, Detail: "its terragrunt.hcl is new, is gone, has other sources, or could not be read before"})
		return
	}
	for _, name := range a.changedSettings(was.Settings, now.Settings) {
		a.affectAllAndFormerReaders(r, Reason{Cause: tfconfig.Edited, Detail: "Terragrunt's " + name})
	}
	// What it no longer reads counts too, since that may be because the file is gone.
	if name := a.diff.Touched(slices.Concat(now.Reads, was.Reads)...); name != "" {
		a.affectAllAndFormerReaders(r, a.fileChanged(r, name))
	}
	changeInput := func(name string, reason Reason) {
		if now.IsRemote {
			r.affectAll(reason)
		}
		if reason.Cause == tfconfig.Edited {
			reason.Cause = tfconfig.ValueChanged
		}
		for _, variable := range variablesSetBy(g, name) {
			r.seed(variable, reason)
		}
	}
	for _, name := range a.changedSettings(was.Inputs, now.Inputs) {
		changeInput(name, Reason{Cause: tfconfig.Edited, Detail: strings.TrimSpace("Terragrunt's input " + name)})
	}
	for _, name := range slices.Sorted(maps.Keys(now.Inputs)) {
		if input := now.Inputs[name]; now.IsRemote || !input.Constant.IsKnown() { // any other is followed through the module
			if file := a.touchedFrom(r, readsAs(snapshot.Names, ".", input.Mentions...)...); file != "" {
				changeInput(name, a.fileChanged(r, file))
			}
		}
	}
	if now.IsRemote {
		a.compareRemoteUnit(r)
	}
}

// compareRemoteUnit is for the files that Terragrunt copies into a module that is not at hand, which may read any of them.
func (a *analysis) compareRemoteUnit(r *root) {
	reads := slices.Concat(readsAs(snapshot.Nearby, ".", ""), readsAs(snapshot.Opens, ".", r.unit.VarFiles...),
		readsAs(snapshot.Opens, ".", pattern.Glob("{terraform,*.auto}.tfvars{,.json}", config.LockFile)...))
	if name := a.touchedFrom(r, reads...); name != "" {
		r.affectAll(a.fileChanged(r, name))
	}
	if len(r.seeds) > 0 || len(r.removed) > 0 {
		r.affectAll(Reason{Cause: tfconfig.Edited, Detail: "the files that are added to a module which is not installed"})
	}
}

func (a *analysis) changedSettings(was, now map[string]terragrunt.Setting) []string {
	all := maps.Clone(was)
	maps.Copy(all, now)
	return keep(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return was[name].Digest != now[name].Digest || was[name].Mocks != now[name].Mocks && slices.ContainsFunc(now[name].Outputs, a.mayBeMocked)
	})
}

// mayBeMocked reports whether Terragrunt takes a mock that is not merged, as it does for a unit without outputs.
func (a *analysis) mayBeMocked(output terragrunt.Output) bool {
	return slices.ContainsFunc(output.Dirs, func(dir string) bool { return !a.after.hasOutputs(dir) })
}
