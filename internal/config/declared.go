package config

import (
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Lifecycle holds a resource's lifecycle settings, which the engines leave out of a plan's JSON.
type Lifecycle struct {
	PreventDestroy bool `json:"prevent_destroy"`
	// CreateBeforeDestroy is also set where it is inherited from a dependent.
	CreateBeforeDestroy bool `json:"create_before_destroy"`
}

// LifecycleOf returns the settings of a resource, or nil if g does not declare it.
func LifecycleOf(g *graph.Graph, resource target.Block) *Lifecycle {
	node, declared := g.Node(resource)
	if !declared || node.Range.IsZero() { // a state's graph has no places, and no settings
		return nil
	}
	_, createsFirst := g.CreateBeforeDestroy(resource)
	return &Lifecycle{PreventDestroy: node.PreventDestroy, CreateBeforeDestroy: createsFirst}
}

// locator is what the graph of a whole tree holds: its [Tree.argumentRange].
type locator = func(block target.Block, name string) diag.Range

// ArgumentRange returns where a block sets a top-level argument or has a nested block of that name.
// It is zero if it does not, if the block is in JSON syntax, or if the graph is not that of a whole tree.
func ArgumentRange(g *graph.Graph, block target.Block, name string) diag.Range {
	locate := opaque.Unwrap[locator](g)
	if locate == nil {
		return diag.Range{}
	}
	return (*locate)(block, name)
}

// argumentRange parses the block again, since a summary has no place for an argument.
func (t *Tree) argumentRange(block target.Block, name string) diag.Range {
	declared := t.Declared(block)
	if declared == nil || declared.Part(name) == nil {
		return diag.Range{}
	}
	origin := declared.Origin
	for _, override := range declared.Overrides {
		if override.File == declared.Part(name).File {
			origin = override
		}
	}
	if origin.File.IsJSON() {
		return diag.Range{}
	}
	for _, top := range origin.Parse() {
		if attribute := top.Body.Attributes[name]; attribute != nil {
			return hclsafe.Range(attribute.SrcRange)
		}
		for _, nested := range top.Body.Blocks {
			if syntax.GeneratedType(nested) == name {
				return hclsafe.Range(nested.Range())
			}
		}
	}
	return diag.Range{}
}
