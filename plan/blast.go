package plan

import (
	"iter"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// Risk is what may happen to a block when another is replaced.
type Risk string

// The risks.
const (
	// RiskTriggered is a resource whose replace_triggered_by names something that is replaced.
	RiskTriggered Risk = "triggered"
	// RiskChange is a resource or root output that reads a value that may change.
	// Only the provider knows whether that updates a resource or replaces it.
	RiskChange Risk = "may-change"
	// RiskDeferredRead is a data source that may not be read until the apply.
	RiskDeferredRead Risk = "deferred-read"
)

// Impact is one block in a blast radius.
type Impact struct {
	Block target.Block `json:"block"`
	Risk  Risk         `json:"risk"`
	// Through is the nearest resource or data source that passes the change on.
	Through target.Block `json:"through"`
	// Edge is the reference in Block by which the change arrives.
	Edge graph.Edge `json:"edge"`
}

// exposure is how strongly a replacement reaches a block.
type exposure uint8

const (
	untouched exposure = iota
	waits              // it only comes later
	reads
	replaced
)

// BlastRadius yields the resources, data sources and root outputs that may
// change when what address selects is replaced, nearest first. It needs no
// plan, and so is an upper bound. A resource that only has a depends_on is not
// in it. If g has no such resource, the error is a [diag.Usage].
func BlastRadius(g *graph.Graph, address target.Address) (iter.Seq[Impact], error) {
	var queue []target.Block
	exposed, selector := map[target.Block]exposure{}, address.Unkeyed()
	for n := range g.Nodes(target.Resource) {
		if own, ok := n.Block.Address(); ok && selector.Contains(own) {
			exposed[n.Block], queue = replaced, append(queue, n.Block)
		}
	}
	if len(queue) == 0 {
		return slices.Values([]Impact(nil)), diag.Errorf(diag.Usage, "%s selects no managed resource in the configuration", address).
			About(address).WithFix("name a resource or a module, as for -replace or -target")
	}
	var order []target.Block
	impacts := map[target.Block]Impact{}
	for ; len(queue) > 0; queue = queue[1:] {
		block, through := queue[0], queue[0]
		if kind := block.Kind(); kind != target.Resource && kind != target.Data {
			through = impacts[block].Through
		}
		for e := range g.Dependents(block) {
			level := passOn(e, exposed[block])
			if level <= exposed[e.From] {
				continue
			}
			if exposed[e.From] <= waits && level > waits {
				order = append(order, e.From)
			}
			exposed[e.From], queue = level, append(queue, e.From)
			impacts[e.From] = Impact{Block: e.From, Risk: riskOf(e.From, level), Through: through, Edge: e}
		}
	}
	return func(yield func(Impact) bool) {
		for _, block := range order {
			if impact := impacts[block]; impact.Risk != "" && !yield(impact) {
				return
			}
		}
	}, nil
}

func passOn(e graph.Edge, from exposure) exposure {
	switch isData := e.From.Kind() == target.Data; {
	case e.Kind == graph.Trigger:
		return untouched
	case e.Kind == graph.ReplaceTriggeredBy:
		return from
	case isData && (from > waits || e.Kind == graph.DependsOn || e.Kind == graph.Module):
		return reads
	case e.Kind == graph.DependsOn || inCondition(e):
		return waits
	}
	return min(from, reads)
}

func riskOf(block target.Block, level exposure) Risk {
	switch kind := block.Kind(); {
	case kind == target.Data:
		return RiskDeferredRead
	case kind == target.Resource && level == replaced:
		return RiskTriggered
	case kind == target.Resource, kind == target.Output && block.Module().IsRoot():
		return RiskChange
	}
	return ""
}
