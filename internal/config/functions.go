package config

import (
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// functionProviders returns what a call of a function of the named provider needs.
func (w *wiring) functionProviders(c *Call, name string) []target.Block {
	switch {
	case name == summary.AnyProvider && w.Options.OpenTofu: // its templates cannot bring a provider in
		return nil
	case name == summary.AnyProvider:
		var all []target.Block
		for _, required := range c.Module.requirements {
			all = append(all, w.unconfigured(c.Module.ProviderSource(required.Name)))
		}
		return all
	case w.Options.OpenTofu:
		return []target.Block{w.provider(c, name)}
	}
	// Terraform calls functions without configuring the provider.
	return []target.Block{w.unconfigured(c.Module.ProviderSource(name))}
}

// templateProviders connects from to the providers whose functions the template files of p call.
func (w *wiring) templateProviders(from target.Block, c *Call, p *summary.Part) {
	if len(c.Module.requirements) == 0 { // only a required provider has functions
		return
	}
	for _, read := range p.Reads {
		if read.Kind != summary.ReadsTemplate {
			continue
		}
		for _, name := range w.providersCalledIn(c, read) {
			if name != summary.AnyProvider && c.Module.Lookup(syntax.RequirementKind, name) == nil {
				continue
			}
			for _, provider := range w.functionProviders(c, name) {
				w.link(from, provider, graph.Provider, diag.Range{File: c.PathOf(read)}, p.Name)
			}
		}
	}
}

var providerFunction = regexp.MustCompile(`provider\s*::\s*([\pL\pN_-]+)\s*::`)

// providersCalledIn searches a template's text. That is far cheaper than parsing it, and a provider too many does no harm.
func (w *wiring) providersCalledIn(c *Call, template summary.Read) []string {
	name := c.PathOf(template)
	if names, known := w.templates[name]; known {
		return names
	}
	from := w.Source
	if template.InModule && !c.Local {
		from = w.installed
	}
	var names []string
	text, err := from.Read(name)
	if err != nil { // the engine may still find it, as under ~
		names = []string{summary.AnyProvider}
	}
	for _, match := range providerFunction.FindAllSubmatch(text, -1) {
		names = append(names, string(match[1]))
	}
	slices.Sort(names)
	w.templates[name] = slices.Compact(names)
	return w.templates[name]
}
