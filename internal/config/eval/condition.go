package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/target"
)

// Evaluate evaluates an expression as if it were an argument of one instance. In a repeated block the zero key stands for any.
func (b *Block) Evaluate(key target.Key, expr hclsyntax.Expression) *Result {
	return b.scope.run(b.iterate(key), expr.Range(), func(f *frame) *Value { return f.evaluate(expr) })
}

// Inherited returns what the module instance's existence depends on, and what its calls wait for.
func (s *Scope) Inherited() *Reads { return s.reads }

// Unvalidated returns a variable's value, and spares evaluating its validations.
func (s *Scope) Unvalidated(name string) *Value {
	return s.variable(name, s.module.Body(target.Variable, name)).Value
}

// Truth returns the value as a condition, if that is known.
func (v *Value) Truth() (truth, known bool) { return toBool(v) }
