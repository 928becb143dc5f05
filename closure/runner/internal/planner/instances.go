package planner

import (
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

func sliceOf(scope *closure.Scope) *instances.Slice { return opaque.Unwrap[instances.Slice](scope) }

func valuesOf(v *instances.Values) *tfconfig.Values { return opaque.Wrap[tfconfig.Values](v) }

// direct plans the planned instances in one go, on a slice that is cut to them. It
// reports false where it takes a plan of the whole blocks to learn what to do.
func (n narrowing) direct() (step, bool) {
	layout := n.layout()
	if layout == nil || n.mayWaitForOthers() || n.plansExcluded() {
		return step{}, false
	}
	cut := step{scope: n.scope, layout: layout}
	switch {
	case n.request.Destroy:
		cut.targets = append(n.destroyed(), blockers(n.besideDestroyed(layout))...)
	case len(layout.PartlyPlanned) == 0:
	case layout.Targets == nil && n.planned.Len() > 0, n.hasOutputThatTargetsDrop():
		return step{}, false
	default:
		// The engines plan an output only if each resource behind it is targeted, even one without instances.
		cut.targets = slices.Concat(layout.Targets, blockers(n.plannedInPart()))
	}
	return cut, true
}

// alone plans a destroy with no -target, on a state that has no managed object but those that go. The refresh before a
// destroy evaluates the configuration, and fails on instances that -target leaves out, or that have a pending move. Here
// it takes the survivors for objects that are yet to be made. That is not possible if a provider needs their values.
func (n narrowing) alone() (step, bool) {
	blocks := slices.Collect(n.scope.Blocks())
	for resource := range instances.BehindServices(n.Tree.Graph, blocks).All() {
		if !n.scope.Covers(resource) {
			return step{}, false
		}
	}
	present := slices.Collect(n.scope.Write().All())
	for _, block := range blocks {
		if address, _ := block.Address(); block.Kind() == target.Data {
			present = append(present, address)
		}
	}
	return step{scope: n.scope, layout: &instances.Layout{Present: target.NewSet(present...), LacksReads: true}}, true
}

// plansExcluded reports whether unknown keys have left an excluded instance inside a planned selector.
func (n narrowing) plansExcluded() bool {
	return slices.ContainsFunc(slices.Collect(n.scope.Excluded().All()), n.planned.Overlaps)
}

func blockers(resources []target.Block) []target.Address {
	targets := make([]target.Address, len(resources))
	for i, resource := range resources {
		targets[i] = instances.Blocker(resource)
	}
	return targets
}

// plannedInPart returns the resources of the slice that are not planned in all their instances.
func (n narrowing) plannedInPart() []target.Block {
	var partial []target.Block
	for block := range n.scope.Blocks() {
		if address, _ := block.Address(); n.layout() != nil && isStored(block) && !n.wants(address) {
			partial = append(partial, block)
		}
	}
	return partial
}

func isStored(b target.Block) bool { return b.Kind() == target.Resource || b.Kind() == target.Data }

// hasOutputThatTargetsDrop reports whether the scope has an output that the engines skip under -target, and
// that the slice cannot tie to a target. That is mostly one which has been removed from the configuration.
func (n narrowing) hasOutputThatTargetsDrop() bool {
	for name := range n.scope.Outputs() {
		output := target.NewBlock(target.Address{}, target.Output, name)
		if !survivesTargeting(n.Tree.Graph, output) && !configslice.CanAnchor(n.Tree, output) {
			return true
		}
	}
	return false
}

// anchoredFor returns the outputs that a step's targets would drop. A plan that is made only for its errors does without them.
func anchoredFor(job problem, next step) []target.Block {
	if next.targets == nil || job.conditions != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(next.scope.Validation()), func(b target.Block) bool { return !configslice.CanAnchor(job.inputs.Tree, b) })
}

// besideDestroyed returns the resources that a destroy must not refresh: those with instances
// that are not planned, and those on which a refresh would record a dependency on what is destroyed.
func (n narrowing) besideDestroyed(layout *instances.Layout) []target.Block {
	var destroyed []target.Block
	for block := range n.scope.Blocks() {
		if address, _ := block.Address(); isStored(block) && n.scope.Write().Overlaps(address) {
			destroyed = append(destroyed, block)
		}
	}
	resources := slices.Clone(layout.PartlyPlanned)
	for e := range n.Tree.Graph.Downstream(destroyed...) {
		if e.From.Kind() == target.Resource && n.scope.WhyBlock(e.From).Cause != "" {
			resources = append(resources, e.From)
		}
	}
	return resources
}
