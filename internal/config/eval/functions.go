package eval

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"github.com/zclconf/go-cty/cty/gocty"
)

// functions holds those that give a constant for constants. A test holds each against
// both engines. Any other function gives an unknown, which is still compared by its arguments.
var functions = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "max": stdlib.MaxFunc, "min": stdlib.MinFunc,
	"parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc,

	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
	"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc,
	"split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
	"startswith": predicate(strings.HasPrefix), "endswith": predicate(strings.HasSuffix), "strcontains": predicate(strings.Contains),
	"replace": replaceFunc, "basename": transform(path.Base), "dirname": transform(path.Dir),

	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc,
	"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "merge": stdlib.MergeFunc, "range": stdlib.RangeFunc,
	"reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc, "setproduct": stdlib.SetProductFunc,
	"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
	"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
	"alltrue": quantifier(false), "anytrue": quantifier(true), "coalesce": coalesceFunc, "index": indexFunc, "one": oneFunc,
	"sum": sumFunc, "transpose": transposeFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),

	"csvdecode": stdlib.CSVDecodeFunc, "jsondecode": decoder(decodeJSON), "jsonencode": stdlib.JSONEncodeFunc,
	"yamldecode": decoder(decodeYAML), "yamlencode": yaml.YAMLEncodeFunc,
	"base64encode": transform(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"md5":          hashing(md5.New, hex.EncodeToString), "sha1": hashing(sha1.New, hex.EncodeToString),
	"sha256": hashing(sha256.New, hex.EncodeToString), "base64sha256": hashing(sha256.New, base64.StdEncoding.EncodeToString),
	"sha512": hashing(sha512.New, hex.EncodeToString), "base64sha512": hashing(sha512.New, base64.StdEncoding.EncodeToString),
	"base64decode": decoder(decodeBase64), "urlencode": transform(url.QueryEscape),

	"cidrhost": cidrHostFunc, "cidrnetmask": cidrNetmaskFunc, "cidrsubnet": cidrSubnetFunc, "cidrsubnets": cidrSubnetsFunc,
}

var errRejected = errors.New("the engines reject these arguments")

func define(apply func([]cty.Value) (cty.Value, error), parameters ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(values []cty.Value, _ cty.Type) (cty.Value, error) { return apply(values) },
	}
	for _, ty := range parameters {
		spec.Params = append(spec.Params, function.Parameter{Type: ty})
	}
	if len(parameters) == 0 {
		spec.VarParam = &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
	}
	return function.New(spec)
}

func transform(apply func(string) string) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) { return cty.StringVal(apply(v[0].AsString())), nil }, cty.String)
}

func predicate(test func(s, part string) bool) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(v[0].AsString(), v[1].AsString())), nil
	}, cty.String, cty.String)
}

func hashing(newHash func() hash.Hash, encode func([]byte) string) function.Function {
	return transform(func(s string) string {
		h := newHash()
		h.Write([]byte(s))
		return encode(h.Sum(nil))
	})
}

func decodeBase64(encoded string) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !utf8.Valid(decoded) {
		return cty.NilVal, errRejected
	}
	return cty.StringVal(string(decoded)), nil
}

// decoder leaves alone a document that could overflow the stack.
func decoder(decode func(string) (cty.Value, error)) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) {
		if nestsTooDeeply(v[0].AsString()) {
			return cty.DynamicVal, nil
		}
		return decode(v[0].AsString())
	}, cty.String)
}

func decodeJSON(document string) (cty.Value, error) {
	v, err := stdlib.JSONDecode(cty.StringVal(document))
	if err != nil && isRejectedOnlyLately(document) {
		return cty.DynamicVal, nil
	}
	return v, err
}

// decodeYAML does in one pass what the library's function does in two.
func decodeYAML(document string) (cty.Value, error) {
	if mergesUnusually(document) {
		return cty.DynamicVal, nil
	}
	return yaml.Standard.Unmarshal([]byte(document), cty.DynamicPseudoType)
}

func nestsTooDeeply(document string) bool {
	depth := 0
	for i := range len(document) {
		switch document[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxDepth {
			return true
		}
	}
	return false
}

var replaceFunc = define(func(v []cty.Value) (cty.Value, error) {
	pattern := v[1].AsString()
	if isRegexp := len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/'; isRegexp {
		return stdlib.RegexReplace(v[0], cty.StringVal(pattern[1:len(pattern)-1]), v[2])
	}
	return stdlib.Replace(v[0], v[1], v[2])
}, cty.String, cty.String, cty.String)

// quantifier returns a function that gives decisive as soon as an element is that. Null counts as false.
func quantifier(decisive bool) function.Function {
	return define(func(v []cty.Value) (cty.Value, error) {
		for _, element := range v[0].Elements() {
			if truth := !element.IsNull() && element.True(); truth == decisive {
				return cty.BoolVal(decisive), nil
			}
		}
		return cty.BoolVal(!decisive), nil
	}, cty.List(cty.Bool))
}

// coalesceFunc differs from the library's in that it skips empty strings too.
var coalesceFunc = define(func(values []cty.Value) (cty.Value, error) {
	types := make([]cty.Type, len(values))
	for i, v := range values {
		types[i] = v.Type()
	}
	common, _ := convert.UnifyUnsafe(types)
	if common == cty.NilType {
		return cty.NilVal, errRejected
	}
	for _, v := range values {
		converted, err := convert.Convert(v, common)
		if err != nil {
			return cty.DynamicVal, nil
		}
		isEmpty := common == cty.String && converted.RawEquals(cty.StringVal(""))
		if !converted.IsNull() && !isEmpty {
			return converted, nil
		}
	}
	return cty.NilVal, errRejected
})

var indexFunc = define(func(v []cty.Value) (cty.Value, error) {
	if !isSequence(v[0].Type()) {
		return cty.NilVal, errRejected
	}
	for i, element := range v[0].Elements() {
		if element.Equals(v[1]).True() {
			return i, nil
		}
	}
	return cty.NilVal, errRejected
}, cty.DynamicPseudoType, cty.DynamicPseudoType)

var oneFunc = define(func(v []cty.Value) (cty.Value, error) {
	ty := v[0].Type()
	switch {
	case !isSequence(ty) && !ty.IsSetType() || v[0].LengthInt() > 1:
		return cty.NilVal, errRejected
	case v[0].LengthInt() == 1:
		return v[0].AsValueSlice()[0], nil
	case ty.IsTupleType():
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return cty.NullVal(ty.ElementType()), nil
}, cty.DynamicPseudoType)

var sumFunc = define(func(v []cty.Value) (cty.Value, error) {
	if ty := v[0].Type(); !isSequence(ty) && !ty.IsSetType() || v[0].LengthInt() == 0 {
		return cty.NilVal, errRejected
	}
	var total cty.Value
	for i, element := range v[0].AsValueSlice() {
		number, err := convert.Convert(element, cty.Number)
		switch {
		case err != nil || number.IsNull():
			return cty.NilVal, errRejected
		case i == 0:
			total = number
		default:
			total = total.Add(number)
		}
	}
	return total, nil
}, cty.DynamicPseudoType)

var transposeFunc = define(func(v []cty.Value) (cty.Value, error) {
	holders := map[string][]string{}
	for key, list := range v[0].Elements() { // in the order of the keys
		if list.IsNull() {
			return cty.NilVal, errRejected
		}
		for _, element := range list.Elements() {
			if element.IsNull() {
				return cty.NilVal, errRejected
			}
			holders[element.AsString()] = append(holders[element.AsString()], key.AsString())
		}
	}
	return gocty.ToCtyValue(holders, cty.Map(cty.List(cty.String)))
}, cty.Map(cty.List(cty.String)))

// Function returns the engines' function of that name, if it gives a constant for constants.
// Its arguments must be wholly known.
func Function(name string) (function.Function, bool) {
	f, found := functions[name]
	return f, found
}
