package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// Dialect gives the names and functions of another language on the same
// expressions, such as Terragrunt's. Its scope needs no [Module].
type Dialect interface {
	// Reference resolves the start of a traversal, and returns the steps that are left.
	Reference(t hcl.Traversal) (*Value, hcl.Traversal)
	// Call applies one of the dialect's own functions. It returns nil for any other.
	Call(function string, arguments []*Value) *Value
}

// Constant returns a value that is wholly known.
func Constant(v cty.Value) *Value { return known(v) }

// Unknown returns a value that equals only the same operation on equal operands.
func Unknown(operation string, operands ...*Value) *Value { return unknown(operation, operands...) }

// OneOf returns an unknown that is one of the values.
func OneOf(values ...*Value) *Value { return unknown(oneOf, values...) }

const oneOf = "any one of"

// Prefixed returns an unknown string with a text before it.
func Prefixed(prefix string, v *Value) *Value { return unknown("template", text(prefix), v) }

// Matches returns an unknown collection of the names that fit a glob.
func Matches(glob *Value) *Value { return unknown(unknownFileSet, text(""), glob) }

const unknownFileSet = "fileset()"

// Obtained returns what a file or a program gives. [Value.Mentions] does not look at its operands.
func Obtained(function string, operands ...*Value) *Value {
	return unknown(obtainedPrefix+function, operands...)
}

const obtainedPrefix = "result of "

// Failure returns the result of a call that ends in an error, which try and can would catch.
func Failure(function string) *Value { return failure(function) }

// Object returns an object with those attributes.
func Object(fields map[string]*Value) *Value {
	byKey := make(map[target.Key]entry, len(fields))
	for name, v := range fields {
		byKey[target.StringKey(name)] = entry{key: target.StringKey(name), value: v}
	}
	return object(byKey, nil)
}

// Merged returns what the function merge gives.
func Merged(objects ...*Value) *Value {
	operation := unknown("merge", objects...)
	if fields, rest := operation.Fields(); rest == nil {
		return Object(fields)
	}
	return operation
}

const externalPrefix = "external: "

// External returns an unknown object that comes from elsewhere. [Value.Uses] finds it again.
func External(name string) *Value { return unknown(externalPrefix + name) }

// Use is a dependency on an attribute of an [External] object, or on all of it if Attribute is empty.
type Use struct{ Name, Attribute string }

// Uses returns the external attributes that the value is computed from. They may repeat.
func (v *Value) Uses() []Use {
	var uses []Use
	seen := map[*Value]bool{}
	for pending := []*Value{v}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if seen[next] || next.isKnown() {
			continue
		}
		seen[next] = true
		if name, ok := strings.CutPrefix(next.operation, externalPrefix); ok {
			uses = append(uses, Use{Name: name})
		}
		if use, ok := next.externalAttribute(); ok {
			uses = append(uses, use)
			pending = append(pending, next.operands[2:]...)
			continue
		}
		pending = append(pending, next.operands...)
		if next.items == nil {
			continue
		}
		if next.items.summary != nil {
			pending = append(pending, next.items.summary)
		}
		for _, e := range next.items.entries() {
			pending = append(pending, e.value)
		}
	}
	return uses
}

func (v *Value) externalAttribute() (Use, bool) {
	if v.operation != indexing && v.operation != "lookup" || len(v.operands) < 2 {
		return Use{}, false
	}
	name, isExternal := strings.CutPrefix(v.operands[0].operation, externalPrefix)
	key, isKnown := toKey(v.operands[1], false)
	attribute, _ := key.AsString()
	return Use{name, attribute}, isExternal && isKnown
}

// byDialect applies a function of the dialect, if there is one of that name.
func (f *frame) byDialect(function string, arguments []*Value) *Value {
	if f.inputs.Dialect == nil {
		return nil
	}
	result := f.inputs.Dialect.Call(function, arguments)
	if result != nil && !result.isKnown() && !result.failed {
		f.risk(result)
	}
	return result
}
