package eval

// The branch that a conditional does not take still has a say in the result. In
//
//	var.on ? 1 : aws_vpc.main.id
//
// the engines convert 1 to "1", because the other branch is a string. They fail if the two have no type in
// common, and the result is sensitive if either is. So both branches are read, and the result is known
// only if the other's type cannot change it.

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func (f *frame) conditional(e *hclsyntax.ConditionalExpr) *Value {
	condition := f.evaluate(e.Condition)
	truth, decided := condition.Truth()
	if !decided {
		result := f.opaque("conditional", condition, f.evaluate(e.TrueResult), f.evaluate(e.FalseResult))
		result.failed = condition.failed
		return result
	}
	takenExpr, otherExpr := e.TrueResult, e.FalseResult
	if !truth {
		takenExpr, otherExpr = otherExpr, takenExpr
	}
	taken := f.evaluate(takenExpr)
	risks := len(f.risks)
	other := f.forgiving(otherExpr)
	if ty := taken.constant.Type(); len(f.risks) > risks && other.isKnown() && ty != cty.String && !ty.Equals(other.constant.Type()) {
		other = Unknown("unless it fails", append([]*Value{other}, f.risks[risks:]...)...) // and then it has no type
	}
	f.risks = f.risks[:risks] // an error there is not reported
	f.seeAll(other)
	return f.unified(taken, other, truth).alsoReading(condition.reads, other.Reads())
}

// unified returns taken, converted to a type that other has in common with it.
func (f *frame) unified(taken, other *Value, takenFirst bool) *Value {
	if taken.failed {
		return f.opaque("unify", taken, other)
	}
	otherType, typed := other.exactType()
	if typed && otherType == cty.DynamicPseudoType {
		return taken
	}
	if other.failed { // which does not make the result fail
		other = Unknown("error", other).as(otherType)
	}
	var marks *Reads
	if other.items == nil && !other.isKnown() {
		marks = aside(other)
	}
	switch {
	case typed && taken.isKnown() && otherType.Equals(taken.constant.Type()):
		return taken.alsoReading(marks)
	case typed && taken.isKnown():
		return f.compute("unify", cty.DynamicPseudoType, []*Value{taken}, func(v []cty.Value) (cty.Value, bool) {
			first, second := literal(v[0]), literal(other.constant)
			if !takenFirst {
				first, second = second, first
			}
			return byHCL(&hclsyntax.ConditionalExpr{Condition: literal(cty.BoolVal(takenFirst)), TrueResult: first, FalseResult: second})
		}).alsoReading(marks).unlessKnown(other)
	case taken.constant.Type() == cty.String:
		if !otherType.IsPrimitiveType() {
			f.risk(Unknown("unify", taken, other))
		}
		return taken.alsoReading(marks)
	case taken.isNull():
		return f.opaque("unify", taken, other).with(null)
	case otherType.IsPrimitiveType():
		return f.opaque("unify", taken, text(otherType.FriendlyName())).alsoReading(marks)
	}
	whole := f.opaque("unify", taken, other)
	items, listed := taken.listing()
	mayBecomeSet := listed && items.sequence && len(items.keys) > 0 && !isSequence(otherType)
	switch {
	case !listed || mayBecomeSet:
		return whole
	case other.isKnown() && (otherType.Equals(cty.EmptyObject) || otherType.Equals(cty.EmptyTuple)):
		return f.ofOneType(taken, text("unify with "+otherType.FriendlyName()))
	}
	return blurred(taken, whole)
}
