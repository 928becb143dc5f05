package config

import (
	"cmp"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// ProviderSource returns the source, without its host, of the provider with that local name.
func (m *Module) ProviderSource(localName string) string {
	source := ""
	if required := m.Lookup(syntax.RequirementKind, localName); required != nil {
		source = required.Text("source")
	}
	if source == "" && localName == "terraform" {
		return "builtin/terraform"
	}
	return ProviderSource(cmp.Or(source, localName))
}

// ProviderSource reduces a provider's source address to namespace/type.
// The engines have different default hosts, so hosts are not compared.
func ProviderSource(address string) string {
	names := strings.Split("hashicorp/"+strings.ToLower(address), "/")
	return strings.Join(names[len(names)-2:], "/")
}

// providerName is the inverse of ProviderSource. It is empty if another provider has taken the name.
func (m *Module) providerName(source string) string {
	for _, required := range m.requirements {
		if m.ProviderSource(required.Name) == source {
			return required.Name
		}
	}
	if _, name, _ := strings.Cut(source, "/"); m.Lookup(syntax.RequirementKind, name) == nil && m.ProviderSource(name) == source {
		return name
	}
	return ""
}

type usedProvider struct {
	name string
	node target.Block
}

func (w *wiring) passedProviders(c *Call) {
	if c.Parent == nil {
		return
	}
	for i := range c.Block.Parts {
		p := &c.Block.Parts[i]
		if name, ok := strings.CutPrefix(p.Name, summary.PassedProvider); ok {
			w.link(w.provider(c, name), w.provider(c.Parent, p.Text), graph.Provider, c.Block.where(), "providers")
			w.references(w.provider(c, name), c.Parent, p)
		}
	}
}

// provider returns the configuration that a name, with any alias, means in c.
func (w *wiring) provider(c *Call, name string) (node target.Block) {
	for _, used := range c.providers {
		if used.name == name {
			return used.node
		}
	}
	localName, alias, _ := strings.Cut(name, ".")
	own := graph.Node{Block: target.NewBlock(c.Address, target.Provider, name), Provider: c.Module.ProviderSource(localName)}
	synonym := cmp.Or(c.declaredAs(name), c.passedAs(name))
	switch {
	case c.Module.Lookup(target.Provider, name) != nil:
		node = own.Block
	case c.Parent != nil && c.Block.Part(summary.PassedProvider+name) != nil:
		own.Range = c.Block.where()
		node = w.add(own)
	case synonym != "":
		node = w.provider(c, synonym)
	case c.Parent != nil && alias == "":
		node = w.inherited(c.Parent, own.Provider)
	default:
		node = w.add(own)
	}
	c.providers = append(c.providers, usedProvider{name, node})
	return node
}

// sameProvider reports whether two names, each with any alias, mean one
// configuration. The engines go by source address, which several local names may share.
func (m *Module) sameProvider(a, b string) bool {
	nameA, aliasA, _ := strings.Cut(a, ".")
	nameB, aliasB, _ := strings.Cut(b, ".")
	return aliasA == aliasB && m.ProviderSource(nameA) == m.ProviderSource(nameB) && m.providerHost(nameA) == m.providerHost(nameB)
}

// providerHost returns the host in a provider's source. It is empty for those that an engine implies.
func (m *Module) providerHost(localName string) string {
	required := m.Lookup(syntax.RequirementKind, localName)
	if required == nil || strings.Count(required.Text("source"), "/") < 2 {
		return ""
	}
	host, _, _ := strings.Cut(strings.ToLower(required.Text("source")), "/")
	if host == "registry.terraform.io" || host == "registry.opentofu.org" || host == "terraform.io" {
		return ""
	}
	return host
}

// declaredAs returns the name of the provider block that configures what name means, if there is one.
func (c *Call) declaredAs(name string) string {
	for _, b := range c.Module.providers {
		if c.Module.sameProvider(name, b.Name) {
			return b.Name
		}
	}
	return ""
}

// passedAs returns the name under which the caller passes what name means, if it does.
func (c *Call) passedAs(name string) string {
	if c.Parent == nil {
		return ""
	}
	for i := range c.Block.Parts {
		passed, ok := strings.CutPrefix(c.Block.Parts[i].Name, summary.PassedProvider)
		if ok && c.Module.sameProvider(name, passed) {
			return passed
		}
	}
	return ""
}

// proxied connects a provider block in a module to the caller's configuration that it may stand for.
func (w *wiring) proxied(c *Call, b *Block) {
	passed := c.passedAs(b.Name)
	switch {
	case passed != "":
		w.link(b.in(c.Address), w.provider(c, passed), graph.Provider, b.where(), "")
	case c.Parent != nil && len(b.Parts) == 0:
		w.link(b.in(c.Address), w.inherited(c.Parent, c.Module.ProviderSource(b.Name)), graph.Provider, b.where(), "")
	}
}

// inherited returns the default configuration of a provider, as c hands it down.
func (w *wiring) inherited(c *Call, source string) target.Block {
	if name := c.Module.providerName(source); name != "" {
		return w.provider(c, name)
	}
	if c.Parent != nil {
		return w.inherited(c.Parent, source)
	}
	return w.unconfigured(source)
}

// unconfigured returns a provider that has no configuration, named by its source.
func (w *wiring) unconfigured(source string) target.Block {
	return w.add(graph.Node{Block: target.NewBlock(target.Address{}, target.Provider, source), Provider: source})
}
