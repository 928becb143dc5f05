package config

import (
	"cmp"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

// wiring turns calls into nodes and edges.
type wiring struct {
	*loader
	graph         graph.Builder
	hasUndeclared bool
	templates     map[string][]string // the providers whose functions each template file calls
}

func (w *wiring) add(node graph.Node) target.Block {
	w.graph.Add(node)
	return node.Block
}

func (w *wiring) link(from, to target.Block, kind graph.EdgeKind, at diag.Range, argument string) {
	w.graph.Connect(graph.Edge{From: from, To: to, Kind: kind, Range: at, Argument: argument})
}

func (l *loader) buildGraph() {
	w := wiring{loader: l, templates: map[string][]string{}}
	const usualEdges = 4 // of a block
	w.graph.Grow(l.blocks+8, usualEdges*l.blocks)
	for _, c := range l.order {
		w.addNodes(c)
	}
	for _, c := range l.order {
		w.addEdges(c)
	}
	l.Graph = w.graph.Graph()
	opaque.Put(l.Graph, new(l.argumentRange))
	if w.hasUndeclared && !l.lenient {
		l.reportUndeclared()
	}
}

func (w *wiring) addNodes(c *Call) {
	if c.Parent != nil && !c.Opaque {
		w.graph.Add(graph.Node{Block: c.contents(), Range: c.Block.where()})
	}
	for _, b := range c.Module.blocks {
		w.graph.Add(w.describe(c, b))
	}
}

func (w *wiring) describe(c *Call, b *Block) graph.Node {
	node := graph.Node{
		Block: b.in(c.Address), Range: b.where(), InCheck: b.InCheck,
		MovesWithCount:      b.Kind == target.Resource || b.Kind == target.Data || b.Kind == target.Module && w.Options.OpenTofu,
		CreateBeforeDestroy: b.isSet("lifecycle.create_before_destroy"), PreventDestroy: b.isSet("lifecycle.prevent_destroy"),
	}
	if b.Part("count") != nil {
		node.Repetition = graph.Count
	} else if b.Part("for_each") != nil {
		node.Repetition = graph.ForEach
	}
	switch b.Kind {
	case target.Provider:
		name, _, _ := strings.Cut(b.Name, ".")
		node.Provider = c.Module.ProviderSource(name)
	case target.Module:
		node.Source, node.Version = withoutCredentials(b.Text("source")), b.Text("version")
		node.Opaque = c.Children[b.Name].Opaque
	case target.Moved:
		node.From, node.To = w.endpoint(b, "from"), w.endpoint(b, "to")
	case target.Removed:
		node.From = w.endpoint(b, "from")
	case target.Import:
		node.To = w.endpoint(b, "to")
	}
	if w.Options.WithoutInit && b.File.Name == GeneratedFile { // a stand-in, whose content is unknown
		node.Opaque = true
		node.Range, node.Repetition = diag.Range{}, graph.Single
	}
	return node
}

func (w *wiring) addEdges(c *Call) {
	if c.Opaque {
		w.opaqueEdges(c)
		return
	}
	var called diag.Range
	if c.Parent != nil {
		called = c.Block.where()
		w.link(c.contents(), c.node(), graph.Module, called, "")
		if c.Parent.Parent != nil {
			w.link(c.Parent.contents(), c.contents(), graph.Module, called, "")
		}
	}
	for _, b := range c.Module.blocks {
		node := b.in(c.Address)
		for k := range b.Parts {
			p := &b.Parts[k]
			isPassedOn := b.Kind == target.Module && (IsCallArgument(p.Name) || strings.HasPrefix(p.Name, summary.PassedProvider))
			switch {
			case len(p.Refs)+len(p.Reads) == 0 || isPassedOn:
			case p.Name == "lifecycle.replace_triggered_by":
				w.triggers(c, b, p)
			default:
				w.references(node, c, p)
			}
		}
		w.implied(c, b)
		if c.Parent == nil {
			continue
		}
		w.link(node, c.node(), graph.Module, called, "")
		if b.Kind < target.Provider && !b.InCheck { // not providers, checks and refactoring
			w.link(c.contents(), node, graph.Module, b.where(), "")
		}
	}
	w.passedProviders(c)
}

func (w *wiring) endpoint(b *Block, name string) target.Address {
	address, err := target.Parse(b.Text(name))
	if err != nil {
		w.problems = append(w.problems, diag.Errorf(diag.InvalidConfig, "%s must be the address of a resource or a module", name).At(b.where()))
	}
	return address
}

// implied adds the edges that no reference in b spells out.
func (w *wiring) implied(c *Call, b *Block) {
	node := b.in(c.Address)
	switch b.Kind {
	case target.Resource, target.Data, target.Ephemeral, target.Action:
		name := cmp.Or(b.Text("provider"), b.Name[:strings.IndexAny(b.Name, "_.")])
		w.link(node, w.provider(c, name), graph.Provider, b.where(), "provider")
	case target.Variable:
		if argument := c.argument(b.Name); argument != nil {
			w.references(node, c.Parent, argument)
		}
	case target.Provider:
		w.proxied(c, b)
	case target.Import:
		if name := b.Text("provider"); name != "" {
			w.link(node, w.provider(c, name), graph.Provider, b.where(), "provider")
		}
		address, _ := target.Parse(b.Text("to")) // describe has reported a bad one
		if to := address.In(c.Address).Block(); w.Declared(to) != nil {
			w.link(to, node, graph.Reference, b.where(), "import")
		} else {
			if implied, _, _ := strings.Cut(address.Last().Type, "_"); implied != "" && b.Text("provider") == "" { // the engine asks for it first
				w.link(node, w.provider(c, implied), graph.Provider, b.where(), "provider")
			}
			w.Warnings = append(w.Warnings, diag.Warningf(diag.ImportWithoutTarget, "%s is imported but not declared, so a full plan fails", to).
				At(b.where()).About(to).WithFix("declare the resource, or remove the import block"))
		}
	}
}
