package config

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// references connects from to what p, which is written in c, refers to.
func (w *wiring) references(from target.Block, c *Call, p *summary.Part) {
	for i := range p.Refs {
		r := &p.Refs[i]
		link := func(to target.Block, kind graph.EdgeKind) { w.link(from, to, kind, r.At.In(p.File), p.Name) }
		switch {
		case r.Kind == target.Provider:
			for _, provider := range w.functionProviders(c, r.Name) {
				link(provider, graph.Provider)
			}
		case !w.resolve(c.Module, r):
		case r.Kind == target.Module:
			for _, to := range c.Children[r.Name].referenced(r, p.Name == "depends_on") {
				link(to, edgeKind(p, r))
			}
		default:
			link(target.NewBlock(c.Address, r.Kind, r.Name), edgeKind(p, r))
		}
	}
	w.templateProviders(from, c, p)
}

func edgeKind(p *summary.Part, r *summary.Ref) graph.EdgeKind {
	switch {
	case p.Name == "depends_on":
		return graph.DependsOn
	case r.Kind == target.Action:
		return graph.Trigger
	}
	return graph.Reference
}

// triggers connects b to what its replace_triggered_by watches.
func (w *wiring) triggers(c *Call, b *Block, p *summary.Part) {
	for i := range p.Refs {
		r := &p.Refs[i]
		if w.resolve(c.Module, r) {
			w.graph.Connect(graph.Edge{
				From: b.in(c.Address), To: target.NewBlock(c.Address, r.Kind, r.Name),
				Kind: graph.ReplaceTriggeredBy, Range: r.At.In(p.File), Argument: p.Name, Watches: r.Output,
			})
		}
	}
}

// resolve reports whether the module declares what r names, and marks r if it does not.
func (w *wiring) resolve(m *Module, r *summary.Ref) bool {
	r.Undeclared = m.Lookup(r.Kind, r.Name) == nil
	w.hasUndeclared = w.hasUndeclared || r.Undeclared
	return !r.Undeclared
}

// referenced returns the outputs that r needs, or else the whole module.
func (c *Call) referenced(r *summary.Ref, onlyWaits bool) []target.Block {
	awaited := c.Module.Lookup(target.Output, r.Output)
	read := awaited
	// In module.m.key.out the engines wait for the output that is named like the key, and read the other.
	if !onlyWaits && !r.Keyed && c.Block.Part("for_each") != nil {
		read = c.Module.Lookup(target.Output, r.Then)
	}
	if awaited == nil || read == nil {
		return []target.Block{c.contents()}
	}
	return slices.Compact([]target.Block{awaited.in(c.Address), read.in(c.Address)})
}
