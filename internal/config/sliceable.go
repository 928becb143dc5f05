package config

import (
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// NamedPaths returns the paths, from the root module, that blocks may hand to a provider.
func (t *Tree) NamedPaths(blocks []target.Block) (paths []string) {
	for _, b := range blocks {
		t.VisitParts(b, func(in *Call, p *summary.Part) {
			for _, r := range p.Reads {
				if r.Kind == summary.NamesPath && !syntax.IsWorkingData(path.Base(r.Path)) {
					paths = append(paths, in.PathOf(r))
				}
			}
		})
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// CheckSliceable refuses a data source that hands its provider the root
// module's own source, of which a slice has only a part, and warns of one that runs a program.
func (t *Tree) CheckSliceable(blocks []target.Block) diag.List {
	var problems diag.List
	for _, b := range blocks {
		declared := t.Declared(b)
		if b.Kind() != target.Data || declared == nil {
			continue
		}
		if strings.HasPrefix(b.Name(), "external.") {
			problems = append(problems, diag.Warningf(diag.Unproven, "%s runs a program in a copy of the root module, which has links and only some .tf files", b).
				At(declared.where()).About(b).WithFix("if the program looks around, as git does, set working_dir = abspath(path.root)"))
		}
		for _, p := range declared.Parts {
			if p.Name != "working_dir" && slices.ContainsFunc(p.Reads, func(r summary.Read) bool {
				name := t.Calls[b.Module()].PathOf(r)
				return r.Kind == summary.HandsOver && (name == "." || syntax.IsSourceFile(name) && path.Dir(name) == ".")
			}) {
				problems = append(problems, diag.Errorf(diag.Unproven, "%s may read the root module's own files through %s, and a slice has only some of them", b, p.Name).
					At(declared.where()).About(b).WithFix("point it at a subdirectory").WithFix("use the engine's own plan and apply").WithFix("accept the risk with --unsafe-target"))
			}
		}
	}
	return problems
}

// WaitsAcrossModules reports whether b is a data source in a module that may wait for a resource in
// another one. The engines then defer it for a change in any instance of that module.
func (t *Tree) WaitsAcrossModules(b target.Block) bool {
	declared := t.Declared(b)
	if b.Kind() != target.Data || declared == nil || b.Module().IsRoot() {
		return false
	}
	for c := t.Calls[b.Module()]; c.Parent != nil; c = c.Parent {
		if c.Block.Part("depends_on") != nil && c.Parent != t.Root { // from the root, it names whole modules
			return true
		}
	}
	return slices.ContainsFunc(declared.Parts, func(p summary.Part) bool {
		return p.Name == "depends_on" || p.Name == "lifecycle.precondition" || p.Name == "lifecycle.postcondition"
	})
}
