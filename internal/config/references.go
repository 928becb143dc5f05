package config

import (
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// references connects from to what p, which is written in c, refers to.
func (w *wiring) references(from graph.Handle, c *Call, p *summary.Part) {
	for i := range p.Refs {
		r := &p.Refs[i]
		link := func(to graph.Handle, kind graph.EdgeKind) { w.graph.Link(from, to, kind, r.At.In(p.File), p.Name) }
		switch {
		case r.Kind == target.Provider:
			for _, provider := range w.functionProviders(c, r.Name) {
				link(provider, graph.Provider)
			}
		case !w.resolve(c.Module, r):
		case r.Kind == target.Module:
			first, second := c.Children[r.Name].referenced(r, p.Name == "depends_on")
			link(first, edgeKind(p, r))
			link(second, edgeKind(p, r))
		default:
			link(c.nodes[r.To], edgeKind(p, r))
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
				From: b.in(c.Address), To: c.Module.blocks[r.To].in(c.Address),
				Kind: graph.ReplaceTriggeredBy, Range: r.At.In(p.File), Argument: p.Name, Watches: r.Output,
			})
		}
	}
}

// resolve finds the block that r names, and reports whether there is one.
func (w *wiring) resolve(m *Module, r *summary.Ref) bool {
	if !r.Resolved {
		r.Resolved, r.To = true, -1
		if b := m.Lookup(r.Kind, r.Name); b != nil {
			r.To = int32(b.index)
		} else {
			w.hasUndeclared = true
		}
	}
	return r.To >= 0
}

// referenced returns the outputs that r needs, or else the whole module. The second handle is mostly zero.
func (c *Call) referenced(r *summary.Ref, onlyWaits bool) (first, second graph.Handle) {
	output := c.Module.Lookup(target.Output, r.Output)
	if output == nil {
		return c.all, graph.Handle{}
	}
	namesInstance := !r.Keyed && c.Block.Part("for_each") != nil
	if onlyWaits || !namesInstance {
		return c.nodes[output.index], graph.Handle{}
	}
	// In module.m.key.out the engines wait for the output that is named like the key, and read the other.
	switch read := c.Module.Lookup(target.Output, r.Then); read {
	case nil:
		return c.all, graph.Handle{}
	case output:
		return c.nodes[output.index], graph.Handle{}
	default:
		return c.nodes[output.index], c.nodes[read.index]
	}
}
