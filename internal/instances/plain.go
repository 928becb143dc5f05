package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Evaluating a block means parsing it again. That is wasted where there is no
// key to choose, so what is here answers from the references in its summary.

// plannedUsesAt is usesAt for an instance that is planned. It may add unrepeated
// resources to the reads, since those are planned anyway; see takeUnrepeated.
func (v *Values) plannedUsesAt(p place) uses {
	if known, evaluated := v.uses[p]; evaluated {
		return known
	}
	if named, isPlain := v.plainReads(p.block); isPlain {
		return uses{Reads: eval.Union(p.block.Inherited(p.key), named)}
	}
	return v.usesAt(p)
}

// plainReads returns all that a resource's references lead to, if none of it is repeated.
func (v *Values) plainReads(b *eval.Block) (*eval.Reads, bool) {
	if reads, known := v.plain[b]; known {
		return reads, true
	}
	declared := v.tree.Declared(b.Address().Block())
	if declared.Part("for_each") != nil {
		return nil, false
	}
	var all []*eval.Reads
	for _, part := range declared.Parts {
		for _, ref := range part.Refs {
			reads, isPlain := v.plainReadsOf(b.Scope(), part, ref)
			if !isPlain {
				return nil, false
			}
			all = append(all, reads)
		}
	}
	return v.plain.Set(b, eval.Union(all...)), true
}

func (v *Values) plainReadsOf(scope *eval.Scope, part summary.Part, ref summary.Ref) (*eval.Reads, bool) {
	if ref.Kind == target.Variable || ref.Kind == target.Local {
		named := scope.Named(ref.Kind, ref.Name)
		if named == nil {
			return nil, false
		}
		reads := named.Value.Reads()
		return reads, v.repeated.In(reads) == nil
	}
	address, declared := v.resourceNamed(scope, ref)
	if declared == nil || isRepeated(declared) {
		return nil, false
	}
	return eval.Reading(eval.Read{Address: address, At: ref.At.Source(part.File)}), true
}

// mayBeRepeated reports whether a read may select more than one instance, or one among several.
func (v *Values) mayBeRepeated(read eval.Read) bool {
	isWholeModule := read.Address.Kind() == target.Module && !read.Presence
	return isWholeModule || v.Repeats(read.Address.Block())
}

// usesAllOf reports whether every instance of a resource is sure to use all of some resource that matches.
func (v *Values) usesAllOf(b *eval.Block, matches func(target.Address) bool) bool {
	isMatch := func(ref summary.Ref) bool {
		if !ref.Used {
			return false
		}
		address, declared := v.resourceNamed(b.Scope(), ref)
		return declared != nil && takesEveryInstance(ref, declared) && matches(address)
	}
	return slices.ContainsFunc(v.tree.Declared(b.Address().Block()).Parts, func(part summary.Part) bool {
		return part.Name != "for_each" && slices.ContainsFunc(part.Refs, isMatch)
	})
}

func takesEveryInstance(ref summary.Ref, declared *config.Block) bool {
	if ref.Splat && declared.Part("for_each") != nil { // a splat wraps a map in a list, so a key may follow it
		return false
	}
	return ref.Bare || !isRepeated(declared)
}

// resourceNamed returns the resource or data source that a reference names, or else no declaration.
func (v *Values) resourceNamed(scope *eval.Scope, ref summary.Ref) (target.Address, *config.Block) {
	block := target.NewBlock(scope.Address(), ref.Kind, ref.Name)
	if !isStored(block) {
		return target.Address{}, nil
	}
	address, _ := addressOf(block).Intersect(scope.Address())
	return address, v.tree.Declared(block)
}

func isRepeated(declared *config.Block) bool {
	return declared.Part("count") != nil || declared.Part("for_each") != nil
}
