package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// sharedSplat is a splat that gives the same in every instance. Without it,
// element(r[*].id, count.index) would cost the square of the instances.
type sharedSplat struct {
	source, value *Value
	needs, sees   *Reads
	risk          *Value
}

func (f *frame) splat(e *hclsyntax.SplatExpr) *Value {
	source := f.evaluate(e.Source)
	if source.items == nil || source.items.open || !onlyTraverses(e) {
		return f.splatOver(source, e)
	}
	shared := f.splats[e]
	if shared == nil || shared.source != source {
		own := &frame{Scope: f.Scope, loops: f.loops}
		shared = &sharedSplat{source: source, value: own.splatOver(source, e)}
		shared.needs, shared.sees = Union(own.needs...), Union(own.sees...)
		if len(own.risks) > 0 {
			shared.risk = Unknown("any of", own.risks...)
		}
		f.steps += own.steps
		f.splats.Set(e, shared)
	}
	f.need(shared.needs)
	f.see(shared.sees)
	if shared.risk != nil {
		f.risk(shared.risk)
	}
	return shared.value
}

// onlyTraverses reports whether all that follows the [*] is attributes and constant keys.
func onlyTraverses(e *hclsyntax.SplatExpr) bool {
	steps, isTraversal := e.Each.(*hclsyntax.RelativeTraversalExpr)
	return e.Each == hclsyntax.Expression(e.Item) || isTraversal && steps.Source == hclsyntax.Expression(e.Item)
}

func (f *frame) splatOver(source *Value, e *hclsyntax.SplatExpr) *Value {
	each := func(element *Value) *Value {
		f.bound = &binding{symbol: e.Item, value: element, outer: f.bound}
		defer func() { f.bound = f.bound.outer }()
		return f.evaluate(e.Each)
	}
	anyElement := func() *Value { return f.inAnyRound(source, func(r round) []*Value { return []*Value{each(r.value)} }) }
	ty := source.constant.Type()
	givesList := ty.IsListType() || ty.IsSetType()
	isSingle := source.items != nil && !source.items.sequence || source.isKnown() && !givesList && !ty.IsTupleType()
	switch {
	case isSingle && source.isNull():
		return source.part(cty.EmptyTupleVal)
	case isSingle:
		return withoutTypeIfFailed(tupleOf([]*Value{each(source)}))
	}
	all, items, listed := rounds(source)
	if !listed {
		return f.opaque("splat", source, anyElement()).failingLike(source)
	}
	entries := make([]entry, len(all))
	for i, r := range all {
		entries[i] = entry{value: each(r.value).alsoReading(r.anchor), anchor: r.anchor}
		if items.entirety != nil { // for a splat over a module call, the engines wait for all that is in its instances
			entries[i].value = entries[i].value.alsoReading(r.value.Reads())
		}
	}
	result := withoutTypeIfFailed(tuple(entries, items.shape))
	if result.failed || source.isStructural() {
		return result.alsoReading(source.reads)
	}
	if givesList && result.isKnown() && len(entries) > 0 && cty.CanListVal(result.constant.AsValueSlice()) {
		return derived(cty.ListVal(result.constant.AsValueSlice()), []*Value{result, source})
	}
	form := Unknown("splat", f.kind(source))
	if len(entries) == 0 { // the type of an empty list comes from the steps
		form = Unknown("splat", f.kind(source), anyElement())
	}
	return result.inForm(form).alsoReading(source.reads)
}

func withoutTypeIfFailed(v *Value) *Value {
	if v.failed {
		v.typed, v.constant = false, cty.DynamicVal
	}
	return v
}
