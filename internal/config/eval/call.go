package eval

// A call gives a constant, fails, or is unknown, and try must tell the three apart. In
//
//	try(local.settings.zone, aws_subnet.main.zone, "a")
//
// the first argument is passed over only if it is sure to fail, and taken only if it is sure not to. The second may
// fail for all we know, so if it comes to that, the result is an unknown of the last two.

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

func (f *frame) call(e *hclsyntax.FunctionCallExpr) *Value {
	name := syntax.FunctionName(e)
	if (name == "try" || name == "can") && !e.ExpandFinal && (len(e.Args) == 1 || name == "try" && len(e.Args) > 1) {
		return f.attempt(name, e.Args)
	}
	arguments := f.all(e.Args...)
	if !e.ExpandFinal {
		return f.apply(name, arguments, e)
	}
	last := arguments[len(arguments)-1]
	items, listed := last.listing()
	if !listed || !items.sequence || name == "try" || name == "can" {
		return f.unknownCall(name, arguments, "...")
	}
	f.see(items.shape)
	return f.apply(name, append(arguments[:len(arguments)-1], items.values()...), e).alsoReading(last.reads, items.shape)
}

func (f *frame) apply(name string, arguments []*Value, e *hclsyntax.FunctionCallExpr) *Value {
	f.tellWatcher(name, arguments, e)
	if anyFailed(arguments) {
		return Failure(name, arguments...)
	}
	if result := f.byDialect(name, arguments); result != nil {
		return result
	}
	if result := f.structural(name, arguments, e); result != nil {
		return result
	}
	if result := f.fileFunction(name, arguments); result != nil {
		return result
	}
	fn, exists := functions[name]
	if !exists {
		return f.unknownCall(name, arguments, "")
	}
	result := f.compute(name, cty.DynamicPseudoType, arguments, func(values []cty.Value) (cty.Value, bool) {
		if len(values) > 0 && disputed(name, values) {
			return cty.DynamicVal, true
		}
		return f.remembering(name, fn, values)
	})
	if name == "basename" { // a directory's name says nothing of its files
		result.rooted = false
	}
	return result
}

// FromOutside names a function that stands for a value of which nothing is known. No configuration can call it.
const FromOutside = "a value that git does not have"

var volatileFunctions = []string{"timestamp", "plantimestamp", "uuid", "bcrypt"}

// isTextWithout reports whether the first argument is a known string that holds none of the words.
func isTextWithout(arguments []*Value, words ...string) bool {
	if len(arguments) == 0 {
		return false
	}
	first, isText := toName(arguments[0])
	return isText && !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(first, word) })
}

func (f *frame) unknownCall(name string, arguments []*Value, form string) *Value {
	result := f.opaque(name+"()"+form, arguments...)
	switch {
	case name == FromOutside:
		return Unknown(name).with(volatile)
	case strings.HasSuffix(name, "::direxists"): // the local provider's, which is not pure as the others are
		return result.with(volatile)
	case name == "plantimestamp", name == "pathexpand" && f.inputs.Home == "" && !isTextWithout(arguments, "~"):
		return result.with(volatile)
	case slices.Contains(volatileFunctions, name):
		return result.with(knownAtApply)
	case name == "pathexpand":
		result.operands = append(slices.Clip(arguments), Unknown("in "+f.inputs.Home))
	case name == "abspath":
		result.operands = append(slices.Clip(arguments), Unknown("in "+f.inputs.AbsoluteDir))
	case name == "templatestring" && !isTextWithout(arguments, "("): // the template may call any function
		if len(arguments) > 0 && arguments[0].isKnown() && !isTextWithout(arguments, volatileFunctions...) {
			return result.with(volatile)
		}
		return result.with(readsAnyFile)
	case name == "sensitive":
		return result.with(secret)
	case strings.HasPrefix(name, "provider::"):
		return Unknown("providers "+f.inputs.ProviderVersions, result)
	case readsFile(name) && form == "" && len(arguments) > 0:
		return f.readingUnknownPath(result, name, arguments)
	case readsFile(name):
		return result.with(readsAnyFile)
	}
	return result
}

// decoding is a call that is worth remembering: each instance of a module may decode the same large file.
type decoding struct{ function, text string }

func (f *frame) remembering(name string, fn function.Function, values []cty.Value) (cty.Value, bool) {
	decodes := strings.HasSuffix(name, "decode") && len(values) == 1 && values[0].Type() == cty.String && !values[0].IsNull()
	if !decodes {
		return invoke(fn, values)
	}
	decoded := f.decoded.Get(decoding{name, values[0].AsString()}, func() *Value {
		if result, ok := invoke(fn, values); ok {
			return Constant(result)
		}
		return Failure(name)
	})
	return decoded.constant, !decoded.failed
}

// invoke is [Call], with an unknown where fn panics or leaves a part unknown.
func invoke(fn function.Function, values []cty.Value) (cty.Value, bool) {
	result, err := Call(fn, values)
	if _, panicked := errors.AsType[function.PanicError](err); panicked || err == nil && !result.IsWhollyKnown() {
		return cty.DynamicVal, true
	}
	return result, err == nil
}

// Call converts the arguments to the parameters' types, as HCL does, and calls fn.
func Call(fn function.Function, values []cty.Value) (cty.Value, error) {
	parameters := fn.Params()
	converted := make([]cty.Value, len(values))
	for i, v := range values {
		parameter := fn.VarParam()
		if i < len(parameters) {
			parameter = &parameters[i]
		}
		if parameter == nil {
			return cty.NilVal, errRejected
		}
		argument, err := convert.Convert(v, parameter.Type)
		if err != nil {
			return cty.NilVal, function.NewArgError(i, err)
		}
		converted[i] = argument
	}
	return fn.Call(converted)
}

// attempt is try or can. Both read all of their arguments whole: the engines
// give an unknown if any part of the argument is one.
func (f *frame) attempt(name string, exprs []hclsyntax.Expression) *Value {
	var candidates []*Value // the arguments that may be the first to succeed
	var every, risks []*Value
	settled := false
	before := len(f.risks)
	for _, expr := range exprs {
		v := f.forgiving(expr)
		every = append(every, v)
		if !settled && !v.failed {
			candidates = append(candidates, v)
			settled = len(f.risks) == before
			risks = append(risks, Unknown("any of", slices.Clone(f.risks[before:])...))
		}
		f.risks = f.risks[:before]
	}
	f.seeAll(every...)
	var result *Value
	switch isSure := settled && len(candidates) == 1; {
	case name == "can" && (isSure || len(candidates) == 0):
		result = Constant(cty.BoolVal(isSure))
	case isSure:
		result = candidates[0]
	case len(candidates) == 0:
		result = Failure(name)
	default:
		result = f.opaque(name, candidates...)
		result.reads = Union(result.reads, aside(Unknown("attempts", risks...)))
	}
	return result.alsoReading(readsOf(every))
}
