package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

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

// OneOf returns an unknown that is one of the values.
func OneOf(values ...*Value) *Value { return Unknown(oneOf, values...) }

const oneOf = "any one of"

// Prefixed returns an unknown string with a text before it.
func Prefixed(prefix string, v *Value) *Value { return Unknown("template", text(prefix), v) }

// Matches returns an unknown collection of the names that fit a glob.
func Matches(glob *Value) *Value { return Unknown(unknownFileSet, text(""), glob) }

const unknownFileSet = "fileset()"

// Obtained returns what a file or a program gives. [Value.Mentions] does not look at its operands.
func Obtained(function string, operands ...*Value) *Value {
	return Unknown(obtainedPrefix+function, operands...)
}

const obtainedPrefix = "result of "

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
	operation := Unknown("merge", objects...)
	if fields, rest := operation.Fields(); rest == nil {
		return Object(fields)
	}
	return operation
}

const externalPrefix = "external: "

// External returns an unknown object that comes from elsewhere. [Value.Uses] finds it again.
func External(name string) *Value { return Unknown(externalPrefix + name) }

// Use is a dependency on an attribute of an [External] object, or on all of it if Attribute is empty.
type Use struct{ Name, Attribute string }

// Uses returns the external attributes that the value is computed from. They may repeat.
func (v *Value) Uses() (uses []Use) {
	walk(v, map[*Value]bool{}, func(next *Value) []*Value {
		if next.isKnown() {
			return nil
		}
		if name, ok := strings.CutPrefix(next.operation, externalPrefix); ok {
			uses = append(uses, Use{Name: name})
		}
		if use, ok := next.externalAttribute(); ok {
			uses = append(uses, use)
			return next.operands[2:]
		}
		if next.items == nil {
			return next.operands
		}
		return slices.Concat(next.operands, []*Value{next.items.summary}, next.items.values())
	})
	return uses
}

func (v *Value) externalAttribute() (Use, bool) {
	if v.operation != indexing && v.operation != "lookup" || len(v.operands) < 2 {
		return Use{}, false
	}
	name, isExternal := strings.CutPrefix(v.operands[0].operation, externalPrefix)
	attribute, isKnown := toName(v.operands[1])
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
