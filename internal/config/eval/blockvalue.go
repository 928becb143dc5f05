package eval

// A reference to a block gives a collection of its instances, which are made only when they are asked for. In
//
//	module.app["a"].url
//
// module.app has the keys of its for_each, its element "a" has the names of the outputs, and only url in that one instance is evaluated.
// It reads what that output reads, however it was picked. Only a use of all of an instance, which is often made in order to wait for it, reads all that is in it.

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// whole returns a value that reads every instance.
func (b *Block) whole(at hcl.Range) *Value {
	v := Unknown(b.address.String())
	v.reads = Reading(Read{Address: b.address, At: at})
	return v
}

// value returns what a reference to the block gives.
func (b *Block) value(at hcl.Range) *Value {
	keys, keysKnown := b.Keys()
	whole := b.whole(at)
	if b.kind == target.Module && b.scope.module.Child(b.name) == nil {
		whole.operation += ", whose source is not at hand"
		return whole.with(volatile)
	}
	summary := func() *Value {
		if b.kind != target.Module || b.Child(target.Key{}) == nil {
			return whole // an instance that comes, goes or differs is a change of its own
		}
		return Unknown("instances", whole, b.Expansion().Value, b.instance(target.Key{}, at).value)
	}
	if b.repetition == once && len(keys) == 1 {
		return b.instance(target.Key{}, at).value
	}
	// Without its length, a list's missing elements cannot be told from those that a slice has cut.
	if !keysKnown && b.repetition != byForEach || b.repetition == once {
		v := summary()
		v.reads = v.reads.forUnknownKey(b.deciding.Range())
		return v
	}
	items := &collection{sequence: b.repetition == byCount, keys: keys, open: !keysKnown, shape: whole.reads, form: b.form()}
	items.find = func(key target.Key) (entry, bool) {
		if b.Lacks(key) {
			return entry{}, false
		}
		return b.instance(key, at), true
	}
	items.absent = func(key target.Key) *Reads {
		if b.repetition == byCount {
			return whole.reads
		}
		return Reading(Read{Address: b.address.WithKey(key), At: at})
	}
	if b.kind == target.Module && keysKnown {
		everyOne := Reading(Read{Address: b.address, At: at, Presence: true})
		items.shape, items.entirety = Union(everyOne, b.Expansion().Value.Reads(), b.scope.reads), whole.reads
	}
	if b.kind != target.Module && b.scope.inputs.Recorded == nil || !keysKnown {
		items.summary = summary()
	}
	return &Value{constant: cty.DynamicVal, items: items}
}

// form is nil unless the block is a module call whose outputs all have types. Terraform may make a list or a map of such instances.
func (b *Block) form() *Value {
	if b.kind != target.Module {
		return nil
	}
	module := b.scope.module.Child(b.name)
	var types []*Value
	for _, name := range slices.Sorted(slices.Values(module.Outputs())) {
		declared := module.Body(target.Output, name).Attributes["type"]
		if declared == nil {
			return nil
		}
		types = append(types, b.scope.Evaluate(declared.Expr).Value)
	}
	return Unknown("instances with types", types...)
}

// instance returns what a reference to one instance gives.
func (b *Block) instance(key target.Key, at hcl.Range) entry {
	address := b.address.WithKey(key)
	read := Reading(Read{Address: address, At: at})
	if b.kind != target.Module {
		v := &Value{constant: cty.DynamicVal, operation: address.String(), reads: read, instance: &resourceInstance{block: b, key: key}}
		if recorded := b.scope.inputs.Recorded; recorded != nil {
			if attributes, found := recorded(address); found {
				v = Constant(attributes)
			}
		}
		return entry{key: key, value: v, anchor: read}
	}
	child := b.Child(key)
	anchor := Reading(Read{Address: address, At: at, Presence: true})
	outputs := &collection{shape: read}
	for _, name := range child.module.Outputs() {
		outputs.keys = append(outputs.keys, target.StringKey(name))
	}
	slices.SortFunc(outputs.keys, compareNames)
	outputs.find = func(key target.Key) (entry, bool) {
		v := child.namedValue(target.Output, nameOf(key))
		return entry{key: key, value: v}, v != nil
	}
	// The anchor is among the reads, so that whatever uses the value keeps its module instance in the slice.
	v := &Value{constant: cty.DynamicVal, items: outputs, reads: Union(anchor, child.reads)}
	return entry{key: key, value: v, anchor: anchor}
}
