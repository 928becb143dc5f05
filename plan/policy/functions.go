package policy

import (
	"slices"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfclosure/tfclosure/internal/config/eval"
)

// functions are those that a condition can call. None reads a file or the clock, or makes a large value from a small one.
var functions = conditionFunctions()

func conditionFunctions() map[string]function.Function {
	// These need only the shape of a value, so a secret inside it does not matter.
	all := map[string]function.Function{
		"try": tryfunc.TryFunc, "can": tryfunc.CanFunc, "keys": stdlib.KeysFunc, "values": stdlib.ValuesFunc, "length": lengthFunc,
	}
	for _, name := range []string{
		"abs", "alltrue", "anytrue", "coalesce", "compact", "concat", "contains", "distinct", "endswith", "flatten", "join", "jsondecode",
		"lower", "max", "merge", "min", "regex", "regexall", "setintersection", "setsubtract", "setunion", "split", "startswith",
		"strcontains", "tobool", "tolist", "tonumber", "toset", "tostring", "trimprefix", "trimspace", "trimsuffix", "upper",
	} {
		if f, found := eval.Function(name); found {
			all[name] = ofWhollyKnown(f)
		}
	}
	return all
}

// ofWhollyKnown gives an unknown if any part of an argument is.
func ofWhollyKnown(f function.Function) function.Function {
	anything := function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true}
	return function.New(&function.Spec{
		VarParam: &anything,
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if slices.ContainsFunc(args, func(arg cty.Value) bool { return !arg.IsWhollyKnown() }) {
				return cty.DynamicVal, nil
			}
			return eval.Call(f, args)
		},
	})
}

// lengthFunc also takes strings, and the objects that a plan has in place of maps.
var lengthFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.Number),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		switch value := args[0]; {
		case value.Type() == cty.String:
			return stdlib.Strlen(value)
		case value.Type().IsObjectType():
			return cty.NumberIntVal(int64(value.LengthInt())), nil
		}
		return stdlib.Length(args[0])
	},
})
