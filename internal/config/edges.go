package config

import (
	"cmp"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// wiring turns calls into nodes and edges. What a module's text decides is
// worked out once, however often the module is called.
type wiring struct {
	*loader
	graph graph.Builder
}

// wire is what a call has in the graph.
type wire struct {
	nodes     []graph.Handle // by the index of the block
	call, all graph.Handle   // its module block, and its contents
	providers []usedProvider
}

type usedProvider struct {
	name string
	node graph.Handle
}

func (l *loader) buildGraph() {
	w := wiring{loader: l}
	edges := 0
	for _, c := range l.order {
		edges += c.module.edges + len(c.module.blocks)
		if c.parent != nil {
			edges += 2*len(c.module.blocks) + 2
		}
	}
	w.graph.Grow(l.blocks+8, edges)
	handles := make([]graph.Handle, l.blocks)
	for _, c := range l.order {
		c.nodes, handles = handles[:len(c.module.blocks)], handles[len(c.module.blocks):]
		w.addNodes(c)
	}
	for _, c := range l.order {
		w.addEdges(c)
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

func (w *wiring) addNodes(c *call) {
	if c.parent != nil {
		c.call = c.parent.nodes[c.block.index]
		c.all = w.graph.Add(graph.Node{Block: c.contents(), Range: c.block.where()})
	}
	described := c.module.described
	for i, b := range c.module.blocks {
		var node graph.Node
		if described != nil {
			node = described[i]
		} else if node = w.describe(c.module, b); c.parent != nil {
			c.module.described = append(c.module.described, node)
		}
		node.Block = b.in(c.address)
		c.nodes[i] = w.graph.Add(node)
	}
}

func (w *wiring) describe(m *module, b *block) graph.Node {
	node := graph.Node{
		Range: b.where(), InCheck: b.inCheck,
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
		node.Provider = m.providerSource(name)
	case target.Moved:
		node.From, node.To = w.endpoint(b, "from"), w.endpoint(b, "to")
	case target.Removed:
		node.From = w.endpoint(b, "from")
	case target.Import:
		node.To = w.endpoint(b, "to")
	}
	return node
}

func (w *wiring) addEdges(c *call) {
	var called diag.Range
	if c.parent != nil {
		called = c.block.where()
		w.graph.Link(c.all, c.call, graph.Module, called, "")
		if c.parent.parent != nil {
			w.graph.Link(c.parent.all, c.all, graph.Module, called, "")
		}
	}
	for i, b := range c.module.blocks {
		for k := range b.parts {
			if p := &b.parts[k]; len(p.refs) > 0 && (b.kind != target.Module || !isCallArgument(p.name) && !strings.HasPrefix(p.name, passedProvider)) {
				w.references(c.nodes[i], c, p)
			}
		}
		w.implied(c, b)
		if c.parent == nil {
			continue
		}
		w.graph.Link(c.nodes[i], c.call, graph.Module, called, "")
		if b.kind < target.Provider && !b.inCheck { // not providers, checks and refactoring
			w.graph.Link(c.all, c.nodes[i], graph.Module, b.where(), "")
		}
	}
	w.passedProviders(c)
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
func (w *wiring) implied(c *call, b *block) {
	node := c.nodes[b.index]
	switch b.kind {
	case target.Resource, target.Data, target.Ephemeral, target.Action:
		if b.provider == "" {
			b.provider = cmp.Or(b.text("provider"), b.name[:strings.IndexAny(b.name, "_.")])
		}
		w.graph.Link(node, w.provider(c, b.provider), graph.Provider, b.where(), "provider")
	case target.Variable:
		if argument := c.argument(b.name); argument != nil {
			w.references(node, c.parent, argument)
		}
	case target.Provider:
		if c.parent != nil && len(b.parts) == 0 && c.block.part(passedProvider+b.name) == nil { // an empty block inherits
			w.graph.Link(node, w.inherited(c.parent, c.module.providerSource(b.name)), graph.Provider, b.where(), "")
		}
	case target.Import:
		if name := b.text("provider"); name != "" {
			w.graph.Link(node, w.provider(c, name), graph.Provider, b.where(), "provider")
		}
		address, _ := target.Parse(b.text("to")) // describe has reported a bad one
		if to := address.In(c.address).Block(); w.declared(to) != nil {
			w.graph.Link(w.calls[to.Module()].nodes[w.declared(to).index], node, graph.Reference, b.where(), "import")
		} else {
			w.Warnings = append(w.Warnings, diag.Warningf(diag.ImportWithoutTarget, "%s is imported but not declared, so a full plan fails", to).
				At(b.where()).About(to).WithFix("declare the resource, or remove the import block"))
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
func (w *wiring) references(from graph.Handle, c *call, p *part) {
	for i := range p.refs {
		r, kind := &p.refs[i], graph.Reference
		switch {
		case p.name == "depends_on":
			kind = graph.DependsOn
		case p.name == "lifecycle.replace_triggered_by":
			kind = graph.ReplaceTriggeredBy
		case r.kind == target.Action:
			kind = graph.Trigger
		}
		var to graph.Handle
		switch {
		case r.kind == target.Provider && w.options.OpenTofu:
			to, kind = w.provider(c, r.name), graph.Provider
		case r.kind == target.Provider: // Terraform calls functions without configuring the provider
			to, kind = w.unconfigured(c.module.providerSource(r.name)), graph.Provider
		case w.resolve(c.module, p, r) == nil:
			continue
		case r.kind == target.Module:
			to = c.children[r.name].referenced(r)
		default:
			to = c.nodes[r.to.index]
		}
		w.graph.Link(from, to, kind, r.at.in(p.file), p.name)
	}
}

// resolve returns the block that r names, and reports once if there is none.
func (w *wiring) resolve(m *module, p *part, r *ref) *block {
	if !r.resolved {
		if r.to, r.resolved = m.byName[blockName{r.kind, r.name}], true; r.to == nil && !w.lenient {
			name := target.NewBlock(target.Address{}, r.kind, r.name)
			w.problems = append(w.problems, diag.Errorf(diag.UndeclaredReference, "%s is not declared in this module", name).
				At(r.at.in(p.file)).About(name).WithFix("declare it, or correct the reference"))
		}
	}
	return r.to
}

// referenced returns the one output that r reads, or else the whole module.
func (c *call) referenced(r *ref) graph.Handle {
	namesInstance := !r.keyed && c.block.part("for_each") != nil // module.m.key
	if output := c.module.byName[blockName{target.Output, r.output}]; output != nil && !namesInstance {
		return c.nodes[output.index]
	}
	return c.all
}

func (w *wiring) passedProviders(c *call) {
	if c.parent == nil {
		return
	}
	for i := range c.block.parts {
		p := &c.block.parts[i]
		if name, ok := strings.CutPrefix(p.name, passedProvider); ok {
			w.graph.Link(w.provider(c, name), w.provider(c.parent, p.text), graph.Provider, c.block.where(), "providers")
			w.references(w.provider(c, name), c.parent, p)
		}
	}
}

// provider returns the configuration that a name, with any alias, means in c.
func (w *wiring) provider(c *call, name string) (node graph.Handle) {
	for _, used := range c.providers {
		if used.name == name {
			return used.node
		}
	}
	localName, alias, _ := strings.Cut(name, ".")
	own := graph.Node{Block: target.NewBlock(c.address, target.Provider, name), Provider: c.module.providerSource(localName)}
	switch declared := c.module.byName[blockName{target.Provider, name}]; {
	case declared != nil:
		node = c.nodes[declared.index]
	case c.parent != nil && c.block.part(passedProvider+name) != nil:
		own.Range = c.block.where()
		node = w.graph.Add(own)
	case c.parent != nil && alias == "":
		node = w.inherited(c.parent, own.Provider)
	default:
		node = w.graph.Add(own)
	}
	c.providers = append(c.providers, usedProvider{name, node})
	return node
}

// inherited returns the default configuration of a provider, as c hands it down.
func (w *wiring) inherited(c *call, source string) graph.Handle {
	if name := c.module.providerName(source); name != "" {
		return w.provider(c, name)
	}
	if c.parent != nil {
		return w.inherited(c.parent, source)
	}
	return w.unconfigured(source)
}

// unconfigured returns a provider that has no configuration, named by its source.
func (w *wiring) unconfigured(source string) graph.Handle {
	return w.graph.Add(graph.Node{Block: target.NewBlock(target.Address{}, target.Provider, source), Provider: source})
}
