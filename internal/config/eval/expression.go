package eval

import (
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Result is a value, and what the engine touches while it computes it. That is
// more than the value reads: {a = r["a"], b = r["b"]}.a reads one instance and touches two.
type Result struct {
	Value *Value
	// Needs holds the instances without which the engine fails, and Sees the others.
	Needs, Sees *Reads
	// Files lists the files that the expression itself reads, as it names them.
	Files []string
}

// frame is one evaluation of an argument or a named value.
type frame struct {
	*Scope
	each  *iteration
	bound *binding

	needs, sees []*Reads
	files       []string
	steps       int
	// forgiven counts the enclosing places that swallow an error: try, can, and a branch that is not taken.
	forgiven int
	// risks holds the operations so far that may fail for all we know. Only try and can look at them.
	risks []*Value
	// loops counts the enclosing loops over what cannot be listed.
	loops int
	// templates counts the enclosing calls of templatefile. A template sees only its own variables.
	templates int
}

// binding is an iterator, or the element of a splat.
type binding struct {
	name   string
	symbol *hclsyntax.AnonSymbolExpr
	value  *Value
	outer  *binding
}

func (f *frame) bind(name string, value *Value) {
	f.bound = &binding{name: name, value: value, outer: f.bound}
}

func (f *frame) need(reads *Reads) {
	if f.forgiven > 0 {
		f.see(reads)
	} else if reads != nil {
		f.needs = append(f.needs, reads)
	}
}

func (f *frame) see(reads *Reads) {
	if reads != nil {
		f.sees = append(f.sees, reads)
	}
}

func (f *frame) seeAll(values ...*Value) {
	for _, v := range values {
		if v.items != nil {
			f.see(v.items.allReads())
		}
	}
}

// opaque returns an operation whose result is not known, and which uses its operands whole.
func (f *frame) opaque(operation string, operands ...*Value) *Value {
	f.seeAll(operands...)
	v := Unknown(operation, operands...)
	v.failed = anyFailed(operands)
	f.risk(v)
	return v
}

func (f *frame) risk(operation *Value) { f.risks = append(f.risks, operation) }

// compute applies a function of constants, if the operands are known.
func (f *frame) compute(operation string, ty cty.Type, operands []*Value, apply func([]cty.Value) (cty.Value, bool)) *Value {
	arguments, allKnown := constants(operands)
	if !allKnown {
		return f.opaque(operation, operands...).as(ty)
	}
	result, ok := apply(arguments)
	if !ok {
		return Failure(operation, operands...).as(ty)
	}
	if !result.IsKnown() {
		return f.opaque(operation, operands...).as(ty)
	}
	f.seeAll(operands...)
	return derived(result, operands)
}

func literal(v cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: v} }

// byHCL evaluates an expression of literals, so that conversions and errors are the engines' own.
func byHCL(expr hclsyntax.Expression) (cty.Value, bool) {
	v, problems := expr.Value(nil)
	return v, !problems.HasErrors()
}

func (f *frame) all(exprs ...hclsyntax.Expression) []*Value {
	values := make([]*Value, len(exprs))
	for i, expr := range exprs {
		values[i] = f.evaluate(expr)
	}
	return values
}

func (f *frame) evaluate(expr hclsyntax.Expression) *Value {
	f.steps++
	if f.steps > maxSteps {
		return givenUp(expr.Range())
	}
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return Constant(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return f.evaluate(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return f.evaluate(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return f.template(e)
	case *hclsyntax.TemplateJoinExpr:
		return f.compute("template loop", cty.String, f.all(e.Tuple), func(v []cty.Value) (cty.Value, bool) {
			return byHCL(&hclsyntax.TemplateJoinExpr{Tuple: literal(v[0])})
		})
	case *hclsyntax.ScopeTraversalExpr:
		return f.traverse(f.reference(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return f.traverse(f.evaluate(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return f.index(f.evaluate(e.Collection), f.evaluate(e.Key), e.Key.Range())
	case *hclsyntax.TupleConsExpr:
		return tupleOf(f.all(e.Exprs...))
	case *hclsyntax.ObjectConsExpr:
		return f.objectLiteral(e)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e); name != "" && !e.ForceNonLiteral {
			return f.key(target.StringKey(name))
		}
		return f.evaluate(e.Wrapped)
	case *hclsyntax.UnaryOpExpr:
		return f.compute(operatorName(e.Op), e.Op.Type, f.all(e.Val), func(v []cty.Value) (cty.Value, bool) {
			return byHCL(&hclsyntax.UnaryOpExpr{Op: e.Op, Val: literal(v[0])})
		})
	case *hclsyntax.BinaryOpExpr:
		return f.binary(e)
	case *hclsyntax.ConditionalExpr:
		return f.conditional(e)
	case *hclsyntax.ForExpr:
		return f.loop(e)
	case *hclsyntax.SplatExpr:
		return f.splat(e)
	case *hclsyntax.AnonSymbolExpr:
		for b := f.bound; b != nil; b = b.outer {
			if b.symbol == e {
				return b.value
			}
		}
	case *hclsyntax.FunctionCallExpr:
		return f.call(e)
	}
	return givenUp(expr.Range())
}

const givingUp = "an expression that is too large or too deep to evaluate"

// givenUp returns a value of which nothing is proven: it reads everything, and equals nothing.
func givenUp(at hcl.Range) *Value {
	v := Unknown(givingUp).with(volatile)
	v.reads = Reading(Read{At: at}).forUnknownKey(at)
	return v
}

func (f *frame) template(e *hclsyntax.TemplateExpr) *Value {
	if e.IsStringLiteral() {
		return f.evaluate(e.Parts[0])
	}
	return f.compute("template", cty.String, f.all(e.Parts...), func(values []cty.Value) (cty.Value, bool) {
		var joined strings.Builder
		for _, v := range values {
			part, err := convert.Convert(v, cty.String)
			if err != nil || part.IsNull() {
				return cty.NilVal, false
			}
			joined.WriteString(part.AsString())
		}
		return cty.StringVal(joined.String()), true
	})
}

func (f *frame) traverse(v *Value, steps hcl.Traversal) *Value {
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = f.attribute(v, step.Name, step.SrcRange)
		case hcl.TraverseIndex:
			v = f.index(v, Constant(step.Key), step.SrcRange)
		}
	}
	return v
}

func (f *frame) attribute(v *Value, name string, at hcl.Range) *Value {
	if v.items != nil && v.items.sequence { // an index would accept a name that is a number
		return f.opaque("attribute", v, text(name))
	}
	if v.items != nil || !v.isKnown() {
		return f.index(v, f.key(target.StringKey(name)), at)
	}
	constant, problems := hcl.GetAttr(v.constant, name, &at)
	if problems.HasErrors() {
		return Failure(indexing, v, text(name))
	}
	return v.part(constant)
}

func (f *frame) index(v, key *Value, at hcl.Range) *Value {
	if !key.isKnown() {
		result := f.opaque(indexing, v, key)
		result.reads = Union(v.Reads().forUnknownKey(at), key.Reads())
		return result
	}
	if v.items == nil && !v.isKnown() {
		return f.opaque(indexing, v, key).failingLike(v)
	}
	if v.items == nil {
		constant, problems := hcl.Index(v.constant, key.constant, &at)
		if problems.HasErrors() {
			return Failure(indexing, v, key)
		}
		if !constant.IsKnown() {
			return f.opaque(indexing, v, key)
		}
		return v.part(constant).alsoReading(key.reads)
	}
	chosen, valid := toKey(key, v.items.sequence)
	if !valid {
		return f.opaque(indexing, v, key)
	}
	return f.element(v, chosen).alsoReading(key.reads)
}

// element returns one of the items of v.
func (f *frame) element(v *Value, key target.Key) *Value {
	e, present := v.items.at(key)
	if !present {
		absence := v.items.whyAbsent(key)
		f.see(absence)
		return Failure("no such key").alsoReading(v.reads, absence)
	}
	if v.items.open {
		f.risk(Unknown(indexing, v, Constant(keyValue(key))))
	}
	f.need(e.anchor)
	return e.value.alsoReading(v.reads)
}

// to converts a value that is known and not null, as the engines do.
func (v *Value) to(ty cty.Type) (cty.Value, bool) {
	if !v.isKnown() || v.isNull() {
		return cty.NilVal, false
	}
	converted, err := convert.Convert(v.constant, ty)
	return converted, err == nil
}

// toKey converts a value to an index or a name.
func toKey(v *Value, index bool) (target.Key, bool) {
	if index {
		i, ok := toIndex(v)
		return target.IntKey(i), ok
	}
	if name, ok := toName(v); ok {
		return target.StringKey(name), true
	}
	return target.Key{}, false
}

func toName(v *Value) (string, bool) {
	if name, ok := v.to(cty.String); ok {
		return name.AsString(), true
	}
	return "", false
}

func toIndex(v *Value) (int, bool) {
	number, ok := v.to(cty.Number)
	if !ok {
		return 0, false
	}
	whole, accuracy := number.AsBigFloat().Int64()
	return int(whole), accuracy == big.Exact && whole >= 0 && whole <= maxInstances
}

// Truth returns the value as a condition, if that is known.
func (v *Value) Truth() (truth, decided bool) {
	converted, decided := v.to(cty.Bool)
	return decided && converted.True(), decided
}

func (f *frame) objectLiteral(e *hclsyntax.ObjectConsExpr) *Value {
	byKey := make(map[target.Key]entry, len(e.Items))
	keys, values := make([]*Value, len(e.Items)), make([]*Value, len(e.Items))
	keysKnown := true
	for i, item := range e.Items {
		keys[i], values[i] = f.evaluate(item.KeyExpr), f.evaluate(item.ValueExpr)
		name, ok := toKey(keys[i], false)
		keysKnown = keysKnown && ok
		byKey[name] = entry{key: name, value: values[i]}
	}
	if !keysKnown || anyFailed(values) && len(byKey) < len(values) {
		return f.opaque("object", slices.Concat(keys, values)...)
	}
	return object(byKey, nil).alsoReading(readsOf(keys))
}

func operatorName(op *hclsyntax.Operation) string {
	return "operator " + string(rune('a'+syntax.OperatorIndex(op)))
}

func (f *frame) binary(e *hclsyntax.BinaryOpExpr) *Value {
	operands := f.all(e.LHS, e.RHS)
	if e.Op == hclsyntax.OpLogicalAnd || e.Op == hclsyntax.OpLogicalOr {
		decisive := e.Op == hclsyntax.OpLogicalOr
		for i, operand := range operands {
			if truth, ok := operand.Truth(); ok && truth == decisive {
				return f.shortCircuit(decisive, operands[1-i], operands)
			}
		}
		if slices.ContainsFunc(operands, func(v *Value) bool { return v.isNull() || !v.isKnown() && !v.failed }) {
			result := f.opaque(operatorName(e.Op), operands...).as(cty.Bool)
			result.failed = false // an unknown may decide it, and in newer engines so may a null
			return result
		}
	}
	comparesWithNull := slices.ContainsFunc(operands, (*Value).isNull) && (e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual)
	if comparesWithNull && operands[0].showsIfNull() && operands[1].showsIfNull() {
		equal := operands[0].isNull() == operands[1].isNull()
		return Constant(cty.BoolVal(equal == (e.Op == hclsyntax.OpEqual))).
			alsoReading(operands[0].ownReads(), operands[1].ownReads(), f.secretsIn(operands))
	}
	return f.compute(operatorName(e.Op), e.Op.Type, operands, func(v []cty.Value) (cty.Value, bool) {
		return byHCL(&hclsyntax.BinaryOpExpr{Op: e.Op, LHS: literal(v[0]), RHS: literal(v[1])})
	})
}

// secretsIn notes whether a collection holds a sensitive element, which in older engines makes a comparison sensitive.
func (f *frame) secretsIn(operands []*Value) *Reads {
	for _, v := range operands {
		if v.items != nil && f.digestOf(v).Secret {
			return aside(Unknown("a sensitive element").with(secret))
		}
	}
	return nil
}

// shortCircuit is && or || with an operand that decides it. Only newer engines overlook an error in the other.
func (f *frame) shortCircuit(result bool, other *Value, operands []*Value) *Value {
	v := derived(cty.BoolVal(result), operands)
	if _, isBool := other.Truth(); isBool {
		return v
	}
	f.risk(other)
	return v.alsoReading(aside(other))
}

func (f *frame) forgiving(expr hclsyntax.Expression) *Value {
	f.forgiven++
	v := f.evaluate(expr)
	f.forgiven--
	return v
}
