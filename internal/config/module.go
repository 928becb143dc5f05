package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Module is one directory of source, however often it is called.
type Module struct {
	dir    string
	Files  []*syntax.File
	blocks []*Block // in the order of their declarations
	byName map[blockName]*Block

	requirements []*Block
	Settings     []*Block
	calls        []*Block
	providers    []*Block
}

type blockName struct {
	kind target.Kind
	name string
}

// Block is a declaration with its overrides merged in.
type Block struct {
	summary.Decl
	Origin
	Overrides []Origin
}

// Origin is where a declaration is written.
type Origin struct {
	File *syntax.File
	Top  summary.Span
}

// Parse parses the top-level block again or, in JSON syntax, all of its file.
// It ignores errors, since the loader has parsed all of this without one.
func (o Origin) Parse() hclsyntax.Blocks {
	if o.File.IsJSON() {
		blocks, _ := syntax.ParseBlocks(o.File)
		return blocks
	}
	src := append(slices.Clip(o.File.Src[o.Top.Start:o.Top.End]), '\n')
	body, err := hclsafe.ParseAt(src, o.File.Name, hcl.Pos{Line: int(o.Top.Line), Column: 1, Byte: int(o.Top.Start)})
	if err != nil {
		return nil
	}
	return body.Blocks
}

// Lookup returns the block of that kind and name, or nil.
func (m *Module) Lookup(kind target.Kind, name string) *Block {
	return m.byName[blockName{kind, name}]
}

// Names returns the names of the module's blocks of one kind.
func (m *Module) Names(kind target.Kind) []string {
	var names []string
	for _, b := range m.blocks {
		if b.Kind == kind {
			names = append(names, b.Name)
		}
	}
	return names
}

// HasJSON reports whether the block, or an override of it, is in JSON syntax.
func (b *Block) HasJSON() bool {
	return b.File.IsJSON() || slices.ContainsFunc(b.Overrides, func(o Origin) bool { return o.File.IsJSON() })
}

func (b *Block) where() diag.Range { return b.At.In(b.File) }

// merge indexes the files' declarations, override files last.
func (m *Module) merge(summaries map[*syntax.File][]summary.Decl) diag.List {
	var problems diag.List
	count := 0
	for _, f := range m.Files {
		count += len(summaries[f])
	}
	m.byName = make(map[blockName]*Block, count)
	storage := make([]Block, 0, count)
	for _, overriding := range []bool{false, true} {
		for _, f := range m.Files {
			if syntax.IsOverride(f.Name) != overriding {
				continue
			}
			for _, d := range summaries[f] {
				for i := range d.Parts {
					d.Parts[i].File = f
				}
				storage = append(storage, Block{Decl: d, Origin: Origin{f, d.Span}})
				problems = append(problems, diag.From(m.declare(&storage[len(storage)-1], overriding))...)
			}
		}
	}
	return problems
}

func (m *Module) declare(b *Block, overriding bool) error {
	if b.Kind == syntax.SettingsKind {
		m.Settings = append(m.Settings, b)
		return nil
	}
	earlier := m.Lookup(b.Kind, b.Name)
	// These have no name of their own, so several may share an address.
	for n, name := 2, b.Name; earlier != nil && b.Kind >= target.Moved && b.Kind <= target.Import; n++ {
		b.Name = fmt.Sprintf("%s#%d", name, n)
		earlier = m.Lookup(b.Kind, b.Name)
	}
	switch {
	case earlier != nil && b.Kind == syntax.RequirementKind:
		*earlier = *b
		return nil
	case earlier != nil && overriding:
		earlier.override(b)
		return nil
	case earlier != nil:
		return diag.Errorf(diag.InvalidConfig, "%s is declared twice; the first is at %s", b.in(target.Address{}), earlier.where()).At(b.where())
	case overriding && b.Kind != syntax.RequirementKind && b.Kind != target.Provider:
		return diag.Errorf(diag.InvalidConfig, "%s has no declaration to override", b.in(target.Address{})).At(b.where())
	}
	m.byName[blockName{b.Kind, b.Name}] = b
	switch b.Kind {
	case syntax.RequirementKind:
		m.requirements = append(m.requirements, b)
		return nil
	case target.Module:
		m.calls = append(m.calls, b)
	case target.Provider:
		m.providers = append(m.providers, b)
	}
	m.blocks = append(m.blocks, b)
	return nil
}

func (b *Block) in(module target.Address) target.Block {
	return target.NewBlock(module, b.Kind, b.Name)
}

func (b *Block) override(with *Block) {
	b.Overrides = append(b.Overrides, with.Origin)
	passesProviders := slices.ContainsFunc(with.Parts, func(p summary.Part) bool { return strings.HasPrefix(p.Name, summary.PassedProvider) })
	var kept []summary.Part
	for _, p := range b.Parts {
		replacement := with.Part(p.Name)
		switch {
		case strings.HasPrefix(p.Name, summary.PassedProvider) && passesProviders:
		case replacement == nil:
			kept = append(kept, p)
		case p.Name == "depends_on" && len(replacement.Refs) == 0: // the engines ignore an empty list
			kept = append(kept, p)
		case len(p.Refs) > 0 && (p.Name == "validation" || strings.HasPrefix(p.Name, "lifecycle.")):
			// Engine versions differ on which of the two wins, so both count, and either may go unchecked.
			markUnchecked(p.Refs)
			markUnchecked(replacement.Refs)
			kept = append(kept, p)
		}
	}
	b.Parts = append(kept, with.Parts...)
}

func markUnchecked(refs []summary.Ref) {
	for i := range refs {
		refs[i].Unchecked = true
	}
}

// isSet takes a computed setting as true, which is the safe reading.
func (b *Block) isSet(name string) bool {
	set := false
	for i := range b.Parts {
		if b.Parts[i].Name == name {
			set = b.Parts[i].Text != "false"
		}
	}
	return set
}
