package plan

import (
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// Lifecycle holds a resource's lifecycle settings, which the engines leave out of their JSON.
type Lifecycle struct {
	PreventDestroy bool `json:"prevent_destroy"`
	// CreateBeforeDestroy is also set where it is inherited from a dependent.
	CreateBeforeDestroy bool `json:"create_before_destroy"`
}

// Lifecycle returns the settings of an object's resource. It reports false unless
// the plan is from [Plan.WithGraph], and the resource is still declared.
func (p *Plan) Lifecycle(address target.Address) (Lifecycle, bool) {
	block := address.Block()
	node, declared := p.graph.Node(block)
	if !declared || node.Range.IsZero() { // a state's graph has no places, and no settings
		return Lifecycle{}, false
	}
	_, createsFirst := p.graph.CreateBeforeDestroy(block)
	return Lifecycle{PreventDestroy: node.PreventDestroy, CreateBeforeDestroy: createsFirst}, true
}

// Place returns where the configuration sets an attribute of an object or, failing that, where it declares
// the resource. It is zero unless the plan is from [Plan.WithGraph], and the resource is still declared.
func (p *Plan) Place(address target.Address, attribute Path) diag.Range {
	if at := p.graph.Argument(address.Block(), attribute.attribute()); !at.IsZero() {
		return at
	}
	node, _ := p.graph.Node(address.Block())
	return node.Range
}
