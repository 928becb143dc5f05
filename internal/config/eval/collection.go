package eval

// A collection keeps its elements apart, so that each reads only its own instances. With
//
//	locals { ids = { for k, db in aws_db_instance.db : k => db.id } }
//
// local.ids has the keys of the block. Its element "a" is unknown, and reads db["a"] alone. That the key exists
// depends on db["a"] too, which is its anchor, and which keys there are depends on the whole block, which is its shape.

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// collection is a sequence or a mapping whose elements are told apart. It is never a set.
type collection struct {
	sequence bool
	// keys are in the order of iteration. If the collection is open they are
	// not known, and find answers for any key.
	keys []target.Key
	open bool
	// list holds the entries, unless find makes them on demand.
	list []entry
	find func(target.Key) (entry, bool)

	// form stands for what decides the type of the collection. It is nil for a tuple or an object.
	form *Value

	// shape is what decides which keys there are, and absent what decides that one is not.
	shape  *Reads
	absent func(target.Key) *Reads
	// entirety is what a use of all of it reads, besides its shape and its elements.
	entirety *Reads
	// summary stands for all the elements, where they are too many or cannot be listed.
	summary *Value

	reads     *Reads
	readsDone bool
	digest    *Digest
}

// entry is one element.
type entry struct {
	key   target.Key
	value *Value
	// anchor is the instance without which the engine's value lacks this key.
	anchor *Reads
}

func (c *collection) at(key target.Key) (entry, bool) {
	if c.find != nil {
		return c.find(key)
	}
	if i, found := position(c.keys, key); found {
		return c.list[i], true
	}
	return entry{}, false
}

// entries returns the elements in order. The caller must not change them.
func (c *collection) entries() []entry {
	if c.find == nil {
		return c.list
	}
	entries := make([]entry, len(c.keys))
	for i, key := range c.keys {
		entries[i], _ = c.at(key)
	}
	return entries
}

func (c *collection) values() []*Value {
	values := make([]*Value, len(c.keys))
	for i, e := range c.entries() {
		values[i] = e.value
	}
	return values
}

func (c *collection) allReads() *Reads {
	if c.readsDone {
		return c.reads
	}
	sets := []*Reads{c.entirety, c.shape}
	if c.summary != nil {
		sets = append(sets, c.summary.Reads())
	} else {
		for _, e := range c.entries() {
			sets = append(sets, e.value.Reads())
		}
	}
	c.reads, c.readsDone = Union(sets...), true
	return c.reads
}

func (c *collection) whyAbsent(key target.Key) *Reads {
	if c.absent != nil {
		return c.absent(key)
	}
	return c.shape
}

func keyValue(key target.Key) cty.Value {
	if index, ok := key.AsInt(); ok {
		return cty.NumberIntVal(int64(index))
	}
	return cty.StringVal(nameOf(key))
}

// nameOf returns "" for an index.
func nameOf(key target.Key) string {
	name, _ := key.AsString()
	return name
}

func isSequence(ty cty.Type) bool { return ty.IsTupleType() || ty.IsListType() }

func isMapping(ty cty.Type) bool { return ty.IsObjectType() || ty.IsMapType() }

// listing returns the elements of a sequence or a mapping, if its keys are known.
func (v *Value) listing() (*collection, bool) {
	if v.items != nil {
		return v.items, !v.items.open
	}
	ty := v.constant.Type()
	if !v.isKnown() || v.isNull() || !isSequence(ty) && !isMapping(ty) {
		return nil, false
	}
	entries := make([]entry, 0, v.constant.LengthInt())
	for key, element := range v.constant.Elements() {
		e := entry{key: target.IntKey(len(entries)), value: &Value{constant: element, rooted: v.rooted}}
		if isMapping(ty) {
			e.key = target.StringKey(key.AsString())
		}
		entries = append(entries, e)
	}
	return collect(isSequence(ty), entries), true
}

// IsListed reports whether the value is a sequence or a mapping whose keys are known.
func (v *Value) IsListed() bool { return v.items != nil && !v.items.open }

// collect indexes entries that are in order.
func collect(sequence bool, entries []entry) *collection {
	c := &collection{sequence: sequence, list: entries, keys: make([]target.Key, len(entries))}
	for i, e := range entries {
		c.keys[i] = e.key
	}
	return c
}

// position finds a key among indexes that count from zero, or among sorted names.
func position(keys []target.Key, key target.Key) (int, bool) {
	if index, ok := key.AsInt(); ok {
		return index, index >= 0 && index < len(keys) && keys[index] == key
	}
	i, _ := slices.BinarySearchFunc(keys, key, compareNames)
	return i, i < len(keys) && keys[i] == key
}

func compareNames(a, b target.Key) int { return strings.Compare(nameOf(a), nameOf(b)) }

// tuple returns a sequence. The keys of the entries are ignored.
func tuple(entries []entry, shape *Reads) *Value {
	for i := range entries {
		entries[i].key = target.IntKey(i)
	}
	return assemble(true, entries, shape)
}

func tupleOf(values []*Value) *Value {
	entries := make([]entry, len(values))
	for i, v := range values {
		entries[i].value = v
	}
	return tuple(entries, nil)
}

func object(byKey map[target.Key]entry, shape *Reads) *Value {
	entries := slices.AppendSeq(make([]entry, 0, len(byKey)), maps.Values(byKey))
	slices.SortFunc(entries, func(a, b entry) int { return compareNames(a.key, b.key) })
	return assemble(false, entries, shape)
}

// assemble makes a tuple or an object, which is a constant if all its elements are.
func assemble(sequence bool, entries []entry, shape *Reads) *Value {
	values := make([]*Value, len(entries))
	v := &Value{constant: cty.DynamicVal}
	readsNothing := shape == nil
	for i, e := range entries {
		values[i] = e.value
		v.rooted = v.rooted || e.value.rooted
		readsNothing = readsNothing && e.value.reads == nil && e.value.items == nil
	}
	if anyFailed(values) {
		return failedCollection(sequence, entries, values).alsoReading(shape)
	}
	elements, allKnown := constants(values)
	if allKnown && sequence {
		v.constant = cty.TupleVal(elements)
	} else if allKnown {
		attributes := make(map[string]cty.Value, len(entries))
		for i, e := range entries {
			attributes[nameOf(e.key)] = elements[i]
		}
		v.constant = cty.ObjectVal(attributes)
	}
	if !allKnown || !readsNothing {
		v.items = collect(sequence, entries)
		v.items.shape = shape
	}
	return v
}

// failedCollection returns a tuple or an object of which an element has failed. It still has a type, which a conditional uses.
func failedCollection(sequence bool, entries []entry, values []*Value) *Value {
	v := Failure("collection", values...)
	elements, attributes := make([]cty.Type, len(entries)), map[string]cty.Type{}
	for i, e := range entries {
		ty, exact := e.value.exactType()
		elements[i], attributes[nameOf(e.key)], v.typed = ty, ty, v.typed && exact
		v.operands = append(v.operands, Constant(keyValue(e.key)))
	}
	switch {
	case !v.typed:
		return v
	case sequence:
		return v.as(cty.Tuple(elements))
	}
	return v.as(cty.Object(attributes))
}

// inForm returns the elements of v in a collection whose type is decided by form.
func (v *Value) inForm(form *Value) *Value {
	items, listed := v.listing()
	if !listed {
		return v
	}
	return items.mapped(form, func(e entry) *Value { return e.value }).alsoReading(v.reads)
}

// mapped returns the collection with a function applied to each element.
func (c *collection) mapped(form *Value, change func(entry) *Value) *Value {
	entries := slices.Clone(c.entries())
	for i := range entries {
		entries[i].value = change(entries[i])
	}
	result := &collection{sequence: c.sequence, keys: c.keys, list: entries, form: form, shape: c.shape, absent: c.absent}
	return &Value{constant: cty.DynamicVal, items: result}
}
