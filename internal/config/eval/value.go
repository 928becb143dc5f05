package eval

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Value is what is known of an expression's result. See the package's overview.
type Value struct {
	// constant is wholly known, or else an unknown of the best known type.
	constant cty.Value
	// items tells the elements apart. A constant has them only if they read different instances.
	items *collection

	// An unknown is this operation on these operands.
	operation string
	operands  []*Value
	instance  *resourceInstance // if it is one, whole
	trait     trait

	failed bool    // the engines give an error, which try and can would catch
	typed  bool    // it has failed, and the engines go on with a value of the type of constant
	rooted bool    // it is made from path.module or the like, so its text may hold a path anywhere
	reads  *Reads  // by every use, even that of one element
	digest *Digest // of all but its asides, once computed
}

// trait marks the unknowns that are treated in their own way.
type trait uint8

const (
	ordinary     trait = iota
	volatile           // it may differ in every run
	knownAtApply       // it is new at every apply, and unknown in every plan
	readsAnyFile       // it reads a file whose path is unknown
	secret
	null // it is null, and only its type is unknown
	unorderedSet
	unorderedList
)

// indexing is the operation of v[key] and v.key. No function has that name.
const indexing = "[]"

// Constant returns a value that is wholly known.
func Constant(constant cty.Value) *Value { return &Value{constant: constant} }

func text(s string) *Value { return Constant(cty.StringVal(s)) }

// Unknown returns an operation that reads all of its operands, and equals only the same operation on equal ones.
func Unknown(operation string, operands ...*Value) *Value {
	return &Value{constant: cty.DynamicVal, operation: operation, operands: operands, reads: readsOf(operands)}
}

func readsOf(values []*Value) *Reads {
	var sets []*Reads
	for _, v := range values {
		if reads := v.Reads(); reads != nil {
			sets = append(sets, reads)
		}
	}
	return Union(sets...)
}

// Known returns the value, if all of it is known. It is never sensitive.
func (v *Value) Known() (cty.Value, bool) { return v.constant, v.isKnown() }

// Text returns the value, if it is a known string.
func (v *Value) Text() (string, bool) {
	if v.constant.Type() != cty.String {
		return "", false
	}
	return toName(v)
}

func (v *Value) isKnown() bool { return v.constant.IsKnown() }

func (v *Value) isNull() bool { return v.trait == null || v.isKnown() && v.constant.IsNull() }

func (v *Value) showsIfNull() bool { return v.isKnown() || v.items != nil || v.isNull() }

// ownReads returns what any use of the value reads. A null of unknown type may be sensitive too.
func (v *Value) ownReads() *Reads {
	if v.trait == null {
		return Union(v.reads, aside(v))
	}
	return v.reads
}

// failingLike completes an operation on source, which has no type if source has failed and has none.
func (v *Value) failingLike(source *Value) *Value {
	v.failed, v.typed = source.failed, source.typed && source.constant.Type() == cty.DynamicPseudoType
	return v
}

// Reads returns the instances that any part of the value depends on.
func (v *Value) Reads() *Reads {
	if v.items == nil {
		return v.reads
	}
	return Union(v.reads, v.items.allReads())
}

// alsoReading returns the same value with more dependencies.
func (v *Value) alsoReading(more ...*Reads) *Value {
	added := Union(more...)
	if added == nil || added == v.reads {
		return v
	}
	copied := *v
	copied.reads = Union(v.reads, added)
	if v.isUnordered() { // a use of one member reads them too
		copied.operands, copied.digest = []*Value{v.members().alsoReading(added), v.operands[1]}, nil
	}
	return &copied
}

func (v *Value) as(ty cty.Type) *Value {
	v.constant = cty.UnknownVal(ty)
	return v
}

func (v *Value) with(t trait) *Value {
	v.trait = t
	return v
}

// unlessKnown adds an operand to a result that turned out unknown.
func (v *Value) unlessKnown(operand *Value) *Value {
	if v.isKnown() {
		return v
	}
	whole := Unknown(v.operation, v, operand)
	whole.failed = v.failed
	return whole
}

// Failure returns the result of an operation that the engines reject, which try and can would catch.
func Failure(operation string, operands ...*Value) *Value {
	v := Unknown(operation, operands...)
	v.failed, v.typed = true, true
	return v
}

func anyFailed(values []*Value) bool {
	return slices.ContainsFunc(values, func(v *Value) bool { return v.failed })
}

// constants returns the values, if all are known.
func constants(values []*Value) ([]cty.Value, bool) {
	if slices.ContainsFunc(values, func(v *Value) bool { return !v.isKnown() }) {
		return nil, false
	}
	all := make([]cty.Value, len(values))
	for i, v := range values {
		all[i] = v.constant
	}
	return all, true
}

// derived returns a constant that was computed from all of the operands.
func derived(constant cty.Value, operands []*Value) *Value {
	rooted := slices.ContainsFunc(operands, func(v *Value) bool { return v.rooted })
	return &Value{constant: constant, reads: readsOf(operands), rooted: rooted}
}

// part returns a constant that was taken out of v.
func (v *Value) part(constant cty.Value) *Value {
	return &Value{constant: constant, reads: v.reads, rooted: v.rooted}
}

// walk visits v and then, breadth first, the values that visit returns. It passes over nil, and what it has seen.
func walk(v *Value, seen map[*Value]bool, visit func(*Value) []*Value) {
	for pending := []*Value{v}; len(pending) > 0; pending = pending[1:] {
		if next := pending[0]; next != nil && !seen[next] {
			seen[next] = true
			pending = append(pending, visit(next)...)
		}
	}
}
