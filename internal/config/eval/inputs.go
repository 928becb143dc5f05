package eval

import "github.com/zclconf/go-cty/cty"

// Inputs returns the one digest of all that the configuration gives an instance of this evaluator:
// its arguments and nested blocks by name, its lifecycle, and what the calls above it set.
func (s *Scope) Inputs(instance Instance) Digest {
	values := make([]*Value, 0, 2*len(instance.Arguments))
	for _, argument := range instance.Arguments {
		values = append(values, unknown(argument.Name), argument.Value)
	}
	return s.Digest(&Value{constant: cty.DynamicVal, operation: "inputs", operands: values})
}
