package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// BlockType describes a top-level block.
type BlockType struct {
	Kind   target.Kind
	Labels int
}

// TypeOf describes a top-level block, if either engine knows it.
func TypeOf(name string) (BlockType, bool) {
	typ, known := blockTypes[name]
	return typ, known
}

var blockTypes = map[string]BlockType{
	"resource": {target.Resource, 2}, "data": {target.Data, 2}, "ephemeral": {target.Ephemeral, 2},
	"action": {target.Action, 2}, "module": {target.Module, 1}, "variable": {target.Variable, 1},
	"locals": {target.Local, 0}, "output": {target.Output, 1}, "provider": {target.Provider, 1},
	"check": {target.Check, 1}, "moved": {target.Moved, 0}, "removed": {target.Removed, 0},
	"import": {target.Import, 0}, "terraform": {SettingsKind, 0}, "language": {SettingsKind, 0},
}

// Kinds of declaration that are not blocks of the graph.
const (
	SettingsKind    target.Kind = 100 + iota // a terraform block
	RequirementKind                          // one entry of required_providers
)

// ParseBlocks returns the top-level blocks of a file in either syntax.
func ParseBlocks(f *File) (hclsyntax.Blocks, error) {
	if f.IsJSON() {
		return jsonBlocks(f)
	}
	body, err := hclsafe.Parse(f.Src, f.Name)
	if err != nil {
		return nil, err
	}
	for _, stray := range AttributesOf(body) {
		return nil, diag.Errorf(diag.InvalidConfig, "the argument %s is outside any block", stray.Name).
			At(hclsafe.Range(stray.NameRange)).WithFix("move it into a block, or into a .tfvars file")
	}
	return body.Blocks, nil
}

// ParseValues returns the assignments of a variable file in either syntax.
func ParseValues(f *File) (hclsyntax.Attributes, error) {
	if f.HoldsJSONValues() {
		root, err := ParseJSON(f)
		if err != nil {
			return nil, err
		}
		return new(converter).block("locals", nil, root).Body.Attributes, nil
	}
	body, err := hclsafe.Parse(f.Src, f.Name)
	if err != nil {
		return nil, err
	}
	return body.Attributes, nil
}

// AttributesOf returns the arguments of a body in the order in which they are written.
func AttributesOf(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Or(a.SrcRange.Start.Byte-b.SrcRange.Start.Byte, strings.Compare(a.Name, b.Name))
	})
}
