package eval

// Each engine is built with its own versions of go-cty, HCL and the YAML decoder, and ours are newer. In
//
//	try(contains(["a"], null), true)
//
// our contains gives false, while that of the engines fails, so that try gives true. A call on which
// versions differ is therefore unknown, which is right for all of them.

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// disputed reports whether versions of the libraries differ on a call.
func disputed(function string, arguments []cty.Value) bool {
	switch function {
	case "contains":
		return len(arguments) == 2 && arguments[1].IsNull()
	case "merge":
		return slices.ContainsFunc(arguments, func(v cty.Value) bool { return v.IsNull() && v.Type().IsObjectType() })
	case "format", "formatlist":
		return slices.ContainsFunc(arguments, func(v cty.Value) bool { return v.IsNull() && v.Type() == cty.DynamicPseudoType })
	case "element":
		_, isIndex := toIndex(Constant(arguments[len(arguments)-1]))
		return !isIndex
	case "signum":
		if number, isNumber := Constant(arguments[0]).to(cty.Number); isNumber {
			_, accuracy := number.AsBigFloat().Int64()
			return accuracy != big.Exact
		}
	}
	return false
}

var (
	yamlMerge      = regexp.MustCompile(`(?m)<<["']?[ \t]*([:,\]}#]|\r?$)|!!merge|:merge>`)
	yamlMergeOfOne = regexp.MustCompile(`<<:[ \t]+\*`)
)

// mergesUnusually reports whether a YAML document may use << otherwise than to merge one alias.
func mergesUnusually(document string) bool {
	mayMerge := strings.Contains(document, "<<") || strings.Contains(document, "merge")
	return mayMerge && len(yamlMerge.FindAllStringIndex(document, -1)) != len(yamlMergeOfOne.FindAllStringIndex(document, -1))
}

// isRejectedOnlyLately reports whether a JSON document that our decoder rejects is well formed, as one that repeats a key is.
func isRejectedOnlyLately(document string) bool { return json.Valid([]byte(document)) }

// plainPattern matches the patterns of fileset on which the engines' matchers agree with ours: names with *, ?
// and flat alternatives, and at most one ** that stands for whole directories.
var plainPattern = func() *regexp.Regexp {
	const (
		letter = `[^*/\[\]{}\\]`
		piece  = `(` + letter + `|\{[^*?/\[\]{}\\,]+(,[^*?/\[\]{}\\,]+)*\})`
		name   = `(\*|\*?(` + piece + `\*?)+)`
	)
	return regexp.MustCompile(`^(` + name + `/)*(\*\*/(` + name + `/)*)?` + name + `$`)
}()
