package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Where each instance of a block joins the ids of all of another, evaluating them costs the square
// of their number. There is no key to choose, so what is here answers from the references in the summary.

// usesAllOf reports whether every instance of a resource is sure to use all of some resource that matches.
func (v *Values) usesAllOf(at site, matches func(target.Address) bool) bool {
	isMatch := func(ref summary.Ref) bool {
		named := target.NewBlock(at.block.Module(), ref.Kind, ref.Name)
		if !ref.Used || !isStored(named) {
			return false
		}
		declared := v.tree.Declared(named)
		return declared != nil && takesEveryInstance(ref, declared) && matches(addressIn(at.scope.Address(), named))
	}
	return slices.ContainsFunc(v.tree.Declared(at.block).Parts, func(part summary.Part) bool {
		return part.Name != "for_each" && slices.ContainsFunc(part.Refs, isMatch)
	})
}

func takesEveryInstance(ref summary.Ref, declared *config.Block) bool {
	if ref.Splat && declared.Part("for_each") != nil { // a splat wraps a map in a list, so a key may follow it
		return false
	}
	return ref.Bare || !isRepeated(declared)
}

func isRepeated(declared *config.Block) bool {
	return declared.Part("count") != nil || declared.Part("for_each") != nil
}
