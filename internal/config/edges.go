package config

import (
	"cmp"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// wiring turns calls into nodes and edges.
type wiring struct {
	*loader
	graph      graph.Builder
	providers  map[target.Block]target.Block // a name as used, to the configuration that it means
	undeclared map[*ref]bool
}

func (l *loader) buildGraph() {
	w := wiring{loader: l, providers: map[target.Block]target.Block{}, undeclared: map[*ref]bool{}}
	edges := 0
	for _, c := range l.order {
		edges += c.module.edges + len(c.module.blocks)
		if c.parent != nil {
			edges += 2*len(c.module.blocks) + 1
		}
	}
	w.graph.Grow(l.blocks+8, edges)
	for _, c := range l.order {
		for _, b := range c.module.blocks {
			w.block(c, b)
		}
		w.passedProviders(c)
	}
	l.Graph = w.graph.Graph()
}

func (c *call) contents() target.Block {
	return target.NewBlock(c.parent.address, target.ModuleContents, c.block.name)
}

func isCallArgument(name string) bool {
	switch name {
	case "source", "version", "count", "for_each", "depends_on", "providers", "ignore_nested_deprecations":
		return false
	}
	return !strings.HasPrefix(name, "lifecycle.") && !strings.HasPrefix(name, passedProvider)
}

// argument returns what c's module block passes for a variable.
func (c *call) argument(name string) *part {
	if c.parent == nil {
		return nil
	}
	if isCallArgument(name) {
		return cmp.Or(c.block.part(name), c.block.part(escapedArgument+name))
	}
	return c.block.part(escapedArgument + name)
}

// add adds a node, and its place in its module.
func (w *wiring) add(c *call, node graph.Node) {
	w.graph.Add(node)
	if c.parent == nil {
		return
	}
	at := c.block.where()
	w.graph.Connect(graph.Edge{From: node.Block, To: c.block.in(c.parent.address), Kind: graph.Module, Range: at})
	switch kind := node.Block.Kind(); {
	case kind == target.Check, kind == target.Moved, kind == target.Removed, kind == target.Import, kind == target.Provider, node.InCheck:
	default:
		w.graph.Connect(graph.Edge{From: c.contents(), To: node.Block, Kind: graph.Module, Range: node.Range})
	}
}

func (w *wiring) block(c *call, b *block) {
	node := graph.Node{
		Block: b.in(c.address), Range: b.where(), InCheck: b.inCheck,
		MovesWithCount:      b.kind == target.Resource || b.kind == target.Module && w.options.OpenTofu,
		CreateBeforeDestroy: b.isSet("lifecycle.create_before_destroy"), PreventDestroy: b.isSet("lifecycle.prevent_destroy"),
	}
	if b.part("count") != nil {
		node.Repetition = graph.Count
	} else if b.part("for_each") != nil {
		node.Repetition = graph.ForEach
	}
	switch b.kind {
	case target.Provider:
		name, _, _ := strings.Cut(b.name, ".")
		node.Provider = c.module.providerSource(name)
	case target.Moved:
		node.From, node.To = w.endpoint(b, "from"), w.endpoint(b, "to")
	case target.Removed:
		node.From = w.endpoint(b, "from")
	case target.Import:
		node.To = w.endpoint(b, "to")
	}
	w.add(c, node)
	for i := range b.parts {
		if p := &b.parts[i]; b.kind != target.Module || !isCallArgument(p.name) && !strings.HasPrefix(p.name, passedProvider) {
			w.references(node.Block, c, p)
		}
	}
	w.implied(c, b, node)
}

// isSet takes a computed setting as true, which is the safe reading.
func (b *block) isSet(name string) bool {
	set := false
	for i := range b.parts {
		if b.parts[i].name == name {
			set = b.parts[i].text != "false"
		}
	}
	return set
}

func (w *wiring) endpoint(b *block, name string) target.Address {
	address, err := target.Parse(b.text(name))
	if err != nil {
		w.problems = append(w.problems, diag.Errorf(diag.InvalidConfig, "%s must be the address of a resource or a module", name).At(b.where()))
	}
	return address
}

// implied adds the edges that no reference in b spells out.
func (w *wiring) implied(c *call, b *block, node graph.Node) {
	toProvider := func(name string) {
		w.graph.Connect(graph.Edge{From: node.Block, To: w.provider(c, name), Kind: graph.Provider, Range: node.Range, Argument: "provider"})
	}
	switch b.kind {
	case target.Resource, target.Data, target.Ephemeral, target.Action:
		toProvider(cmp.Or(b.text("provider"), b.name[:strings.IndexAny(b.name, "_.")]))
	case target.Variable:
		if argument := c.argument(b.name); argument != nil {
			w.references(node.Block, c.parent, argument)
		}
	case target.Module:
		contents := c.children[b.name].contents()
		w.add(c, graph.Node{Block: contents, Range: node.Range})
		w.graph.Connect(graph.Edge{From: contents, To: node.Block, Kind: graph.Module, Range: node.Range})
	case target.Provider:
		if c.parent != nil && len(b.parts) == 0 && c.block.part(passedProvider+b.name) == nil { // an empty block inherits
			w.graph.Connect(graph.Edge{From: node.Block, To: w.inherited(c.parent, node.Provider), Kind: graph.Provider, Range: node.Range})
		}
	case target.Import:
		if name := b.text("provider"); name != "" {
			toProvider(name)
		}
		if to := node.To.In(c.address).Block(); w.declared(to) != nil {
			w.graph.Connect(graph.Edge{From: to, To: node.Block, Kind: graph.Reference, Range: node.Range, Argument: "import"})
		} else {
			w.Warnings = append(w.Warnings, diag.Warningf(diag.ImportWithoutTarget, "%s is imported but not declared, so a full plan fails", to).
				At(node.Range).About(to).WithFix("declare the resource, or remove the import block"))
		}
	}
}

func (t *Tree) declared(b target.Block) *block {
	if c := t.calls[b.Module()]; c != nil {
		return c.module.byName[blockName{b.Kind(), b.Name()}]
	}
	return nil
}

// references connects from to what p, which is written in c, refers to.
func (w *wiring) references(from target.Block, c *call, p *part) {
	for i := range p.refs {
		r := &p.refs[i]
		edge := graph.Edge{From: from, Kind: graph.Reference, Range: r.at.in(p.file), Argument: p.name}
		switch {
		case p.name == "depends_on":
			edge.Kind = graph.DependsOn
		case p.name == "lifecycle.replace_triggered_by":
			edge.Kind = graph.ReplaceTriggeredBy
		case r.kind == target.Action:
			edge.Kind = graph.Trigger
		}
		switch {
		case r.kind == target.Provider && w.options.OpenTofu:
			edge.To, edge.Kind = w.provider(c, r.name), graph.Provider
		case r.kind == target.Provider: // Terraform calls functions without configuring the provider
			edge.To, edge.Kind = w.unconfigured(c.module.providerSource(r.name)), graph.Provider
		case c.module.byName[blockName{r.kind, r.name}] == nil:
			w.reportUndeclared(r, edge.Range)
			continue
		case r.kind == target.Module:
			edge.To = c.children[r.name].referenced(r)
		default:
			edge.To = target.NewBlock(c.address, r.kind, r.name)
		}
		w.graph.Connect(edge)
	}
}

// referenced returns the one output that r reads, or else the whole module.
func (c *call) referenced(r *ref) target.Block {
	namesInstance := !r.keyed && c.block.part("for_each") != nil // module.m.key
	if namesInstance || c.module.byName[blockName{target.Output, r.output}] == nil {
		return c.contents()
	}
	return target.NewBlock(c.address, target.Output, r.output)
}

func (w *wiring) reportUndeclared(r *ref, at diag.Range) {
	if w.lenient || w.undeclared[r] {
		return
	}
	w.undeclared[r] = true
	name := target.NewBlock(target.Address{}, r.kind, r.name)
	w.problems = append(w.problems, diag.Errorf(diag.UndeclaredReference, "%s is not declared in this module", name).
		At(at).About(name).WithFix("declare it, or correct the reference"))
}

func (w *wiring) passedProviders(c *call) {
	if c.parent == nil {
		return
	}
	for i := range c.block.parts {
		p := &c.block.parts[i]
		name, ok := strings.CutPrefix(p.name, passedProvider)
		if !ok {
			continue
		}
		localName, _, _ := strings.Cut(name, ".")
		passed := target.NewBlock(c.address, target.Provider, name)
		w.graph.Add(graph.Node{Block: passed, Range: c.block.where(), Provider: c.module.providerSource(localName)})
		w.graph.Connect(graph.Edge{From: passed, To: w.provider(c.parent, p.text), Kind: graph.Provider, Range: c.block.where(), Argument: "providers"})
		w.references(passed, c.parent, p)
	}
}

// provider returns the configuration that a name, with any alias, means in c.
func (w *wiring) provider(c *call, name string) target.Block {
	own := target.NewBlock(c.address, target.Provider, name)
	if found, ok := w.providers[own]; ok {
		return found
	}
	found := own
	localName, alias, _ := strings.Cut(name, ".")
	switch {
	case w.declared(own) != nil, c.parent != nil && c.block.part(passedProvider+name) != nil:
	case c.parent != nil && alias == "":
		found = w.inherited(c.parent, c.module.providerSource(localName))
	default:
		w.graph.Add(graph.Node{Block: own, Provider: c.module.providerSource(localName)})
	}
	w.providers[own] = found
	return found
}

// inherited returns the default configuration of a provider, as c hands it down.
func (w *wiring) inherited(c *call, source string) target.Block {
	if name := c.module.providerName(source); name != "" {
		return w.provider(c, name)
	}
	if c.parent != nil {
		return w.inherited(c.parent, source)
	}
	return w.unconfigured(source)
}

// unconfigured returns a provider that has no configuration, named by its source.
func (w *wiring) unconfigured(source string) target.Block {
	implied := target.NewBlock(target.Address{}, target.Provider, source)
	w.graph.Add(graph.Node{Block: implied, Provider: source})
	return implied
}
