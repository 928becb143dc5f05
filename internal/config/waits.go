package config

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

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
