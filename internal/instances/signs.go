package instances

import (
	"fmt"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// signOfChange says what the state shows to be different about an instance, or returns "".
// It only explains, and has the dependents planned at once. The engine decides.
func (m *Model) signOfChange(at site) string {
	if at.block.Kind() != target.Resource || at.isOpen() {
		return ""
	}
	object, exists := m.stored.of(at.block).objects[at.address()]
	if !exists {
		return Missing
	}
	if object.flaw != "" {
		return object.flaw
	}
	if m.tree.Declared(at.block).Part("lifecycle.ignore_changes") != nil {
		return ""
	}
	recorded := sync.OnceValues(func() (cty.Value, bool) { return m.stored.attributesOf(at.address()) })
	for _, argument := range m.evaluate(at).Arguments {
		if _, isKnown := argument.Value.Known(); !isKnown && !argument.Value.IsListed() {
			continue
		}
		if all, ok := recorded(); ok && all.Type().HasAttribute(argument.Name) && differs(argument.Value, all.GetAttr(argument.Name)) {
			return fmt.Sprintf("%s (%s) differs from the state", argument.Name, where(argument.At))
		}
	}
	return ""
}

// differs compares what is known of a value with what JSON keeps of it. A provider may fill in what is null, and reorder a list.
func differs(value *eval.Value, recorded cty.Value) bool {
	ty := recorded.Type()
	constant, isKnown := value.Known()
	switch {
	case recorded.IsNull(), isKnown && constant.IsNull():
		return false
	case ty.IsPrimitiveType():
		converted, err := convert.Convert(constant, ty)
		return isKnown && err == nil && !converted.RawEquals(recorded)
	case ty.IsTupleType():
		elements := value.Elements()
		return elements != nil && len(elements) != ty.Length()
	}
	fields, _ := value.Fields()
	for name, field := range fields {
		if !ty.HasAttribute(name) || differs(field, recorded.GetAttr(name)) {
			return true
		}
	}
	return false
}
