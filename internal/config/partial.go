package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// GeneratedFile is the name of the file that stands in for what Terragrunt would generate.
const GeneratedFile = "(generated).tf"

// IsTerragruntUnit reports whether Terragrunt runs in this directory.
func (d Directory) IsTerragruntUnit() bool {
	return d.Exists("terragrunt.hcl") || d.Exists("terragrunt.hcl.json")
}

// mayBeGenerated reports whether the root module may get more files before an engine reads it.
func (l *loader) mayBeGenerated() bool {
	return l.Options.WithoutInit && l.Source.IsTerragruntUnit()
}

// declareGenerated gives the root module a stand-in for each block that it refers to and lacks.
// The stand-ins are ordinary source, so that nothing else needs to know of them.
func (l *loader) declareGenerated(root *Module) {
	var text strings.Builder
	written := map[blockName]bool{}
	for _, b := range root.blocks {
		for _, p := range b.Parts {
			for _, r := range p.Refs {
				name := blockName{r.Kind, r.Name}
				if !written[name] && root.byName[name] == nil {
					written[name] = true
					text.WriteString(standIn(name))
				}
			}
		}
	}
	file := &syntax.File{Name: GeneratedFile, Src: []byte(text.String())}
	decls, err := summary.Of(file)
	if err != nil { // a reference is malformed, and is reported as undeclared
		return
	}
	for _, d := range decls {
		for i := range d.Parts {
			d.Parts[i].File, d.Parts[i].Reads = file, nil
		}
		_ = root.declare(&Block{Decl: d, Origin: Origin{File: file, Top: d.Span}}, false) // the name is free
	}
}

func standIn(b blockName) string {
	switch b.kind {
	case target.Variable:
		return fmt.Sprintf("variable %q {}\n", b.name)
	case target.Local:
		return fmt.Sprintf("locals { %s = generated() }\n", b.name)
	case target.Module:
		return fmt.Sprintf("module %q { source = \"(generated)\" }\n", b.name)
	case target.Resource, target.Data, target.Ephemeral, target.Action:
		typ, name, _ := strings.Cut(b.name, ".")
		return fmt.Sprintf("%s %q %q { count = generated() }\n", b.kind, typ, name)
	}
	return ""
}

var userInfo = regexp.MustCompile(`(https?://)[^/]*@|(://[^/:@]*):[^/]*(@)`)

// withoutCredentials drops the passwords, tokens and keys that a module's source may hold.
func withoutCredentials(source string) string {
	location, query, _ := strings.Cut(source, "?")
	if strings.Contains(location, "@") { // a tree may have a hundred thousand calls
		location = userInfo.ReplaceAllString(location, "$1$2$3")
	}
	parameters, _ := url.ParseQuery(query) // what cannot be parsed is dropped
	for _, name := range []string{"ref", "rev", "tag", "digest", "version"} {
		if parameters.Has(name) {
			return location + "?" + name + "=" + parameters.Get(name)
		}
	}
	return location
}

// opaqueEdges connects a call that is not installed to all that the module may use:
// every argument, the providers that it is passed, and those that it can inherit.
func (w *wiring) opaqueEdges(c *Call) {
	link := func(provider target.Block) {
		w.link(c.node(), provider, graph.Provider, c.Block.where(), "providers")
	}
	for i := range c.Block.Parts {
		p := &c.Block.Parts[i]
		isPassedProvider := strings.HasPrefix(p.Name, summary.PassedProvider)
		if isPassedProvider {
			link(w.provider(c.Parent, p.Text))
		}
		if isPassedProvider || IsCallArgument(p.Name) {
			w.references(c.node(), c.Parent, p)
		}
	}
	inherit := func(in *Call, name string) {
		isAliased := strings.Contains(name, ".")
		if !isAliased && c.Block.Part(summary.PassedProvider+name) == nil {
			link(w.inherited(c.Parent, in.Module.ProviderSource(name)))
		}
	}
	for above := c.Parent; above != nil; above = above.Parent {
		for _, b := range slices.Concat(above.Module.providers, above.Module.requirements) {
			inherit(above, b.Name)
		}
		if above.Parent == nil {
			break
		}
		for _, p := range above.Block.Parts {
			if name, ok := strings.CutPrefix(p.Name, summary.PassedProvider); ok {
				inherit(above, name)
			}
		}
	}
}

// Requirements returns the entries of the module's required_providers.
func (m *Module) Requirements() []*Block { return m.requirements }
