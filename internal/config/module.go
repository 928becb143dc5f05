package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// module is one directory of source, however often it is called.
type module struct {
	dir    string
	files  []*file
	blocks []*block // in the order of their declarations
	byName map[blockName]*block

	requirements []*block
	settings     []*block
	calls        []*block
	described    []graph.Node // the blocks as nodes, if the module is called
	edges        int          // an estimate, to size the graph
}

type blockName struct {
	kind target.Kind
	name string
}

// block is a declaration with its overrides merged in.
type block struct {
	decl
	origin
	overrides []origin
	index     int    // in module.blocks
	provider  string // the name of its provider, once that is known
}

type origin struct {
	file *file
	top  span
}

func (b *block) where() diag.Range { return b.at.in(b.file) }

func isOverride(name string) bool {
	stem, _ := cutExtension(name[strings.LastIndexByte(name, '/')+1:])
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// merge indexes the files' declarations, override files last.
func (m *module) merge() diag.List {
	var problems diag.List
	count := 0
	for _, f := range m.files {
		count += len(f.decls)
	}
	m.byName = make(map[blockName]*block, count)
	storage := make([]block, 0, count)
	for _, overriding := range []bool{false, true} {
		for _, f := range m.files {
			if isOverride(f.name) != overriding {
				continue
			}
			for _, d := range f.decls {
				for i := range d.parts {
					d.parts[i].file = f
					m.edges += len(d.parts[i].refs)
				}
				storage = append(storage, block{decl: d, origin: origin{f, d.span}})
				if err := m.declare(&storage[len(storage)-1], overriding); err != nil {
					problems = append(problems, *err)
				}
			}
			f.decls = nil
		}
	}
	return problems
}

func (m *module) declare(b *block, overriding bool) *diag.Diagnostic {
	if b.kind == settingsKind {
		m.settings = append(m.settings, b)
		return nil
	}
	earlier := m.byName[blockName{b.kind, b.name}]
	// These have no name of their own, so several may share an address.
	for n, name := 2, b.name; earlier != nil && b.kind >= target.Moved && b.kind <= target.Import; n++ {
		b.name = fmt.Sprintf("%s#%d", name, n)
		earlier = m.byName[blockName{b.kind, b.name}]
	}
	switch {
	case earlier != nil && b.kind == requirementKind:
		*earlier = *b
		return nil
	case earlier != nil && overriding:
		earlier.override(b)
		return nil
	case earlier != nil:
		return new(diag.Errorf(diag.InvalidConfig, "%s is declared twice; the first is at %s", b.in(target.Address{}), earlier.where()).At(b.where()))
	case overriding && b.kind != requirementKind && b.kind != target.Provider:
		return new(diag.Errorf(diag.InvalidConfig, "%s has no declaration to override", b.in(target.Address{})).At(b.where()))
	}
	m.byName[blockName{b.kind, b.name}] = b
	switch b.kind {
	case requirementKind:
		m.requirements = append(m.requirements, b)
		return nil
	case target.Module:
		m.calls = append(m.calls, b)
	}
	b.index, m.blocks = len(m.blocks), append(m.blocks, b)
	return nil
}

func (b *block) in(module target.Address) target.Block {
	return target.NewBlock(module, b.kind, b.name)
}

func (b *block) override(with *block) {
	b.overrides = append(b.overrides, with.origin)
	b.parts = slices.DeleteFunc(slices.Clone(b.parts), func(p part) bool {
		switch {
		case strings.HasPrefix(p.name, passedProvider):
			return with.part("providers") != nil
		case len(p.refs) > 0 && (p.name == "validation" || strings.HasPrefix(p.name, "lifecycle.")):
			return false // engine versions differ on which of the two wins, so both count
		}
		return with.part(p.name) != nil
	})
	b.parts = append(b.parts, with.parts...)
}

// providerSource returns the source, without its host, of the provider with that local name.
func (m *module) providerSource(localName string) string {
	source := ""
	if required := m.byName[blockName{requirementKind, localName}]; required != nil {
		source = required.text("source")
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

// providerName is the inverse of providerSource. It is empty if another provider has taken the name.
func (m *module) providerName(source string) string {
	for _, required := range m.requirements {
		if m.providerSource(required.name) == source {
			return required.name
		}
	}
	if _, name, _ := strings.Cut(source, "/"); m.byName[blockName{requirementKind, name}] == nil && m.providerSource(name) == source {
		return name
	}
	return ""
}
