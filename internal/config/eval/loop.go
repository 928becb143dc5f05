package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// round is one turn of a loop over a collection or a set.
type round struct {
	entry
	iterator *Value // what the loop's key variable holds
}

// rounds lists the turns of a loop over v. It returns the collection too, unless v is a set.
func rounds(v *Value) ([]round, *collection, bool) {
	if items, listed := v.listing(); listed {
		all := make([]round, len(items.keys))
		for i, e := range items.entries() {
			all[i] = round{entry: e, iterator: known(keyValue(e.key))}
		}
		return all, items, true
	}
	if !v.isKnown() || v.isNull() || !v.constant.Type().IsSetType() {
		return nil, nil, false
	}
	var all []round
	for _, element := range v.constant.Elements() {
		member := &Value{constant: element, rooted: v.rooted}
		all = append(all, round{entry: entry{value: member}, iterator: member})
	}
	return all, &collection{}, true
}

// anyRound stands for every turn of a loop over a value that cannot be listed. Loops
// can nest, so it is told apart from the others by the name of its variable.
func anyRound(v *Value, name string) round {
	return round{entry: entry{value: unknown("any element "+name, v)}, iterator: unknown("any key "+name, v)}
}

// turn is what a for expression gives in one round. The parts that it lacks are nil.
type turn struct {
	from                  round
	condition, key, value *Value
}

func (f *frame) turn(e *hclsyntax.ForExpr, r round) turn {
	outer := f.bound
	defer func() { f.bound = outer }()
	f.bind(e.KeyVar, r.iterator)
	f.bind(e.ValVar, r.value)
	t := turn{from: r}
	if e.CondExpr != nil {
		t.condition = f.evaluate(e.CondExpr)
		if truth, decided := toBool(t.condition); decided && !truth {
			return t
		}
	}
	if e.KeyExpr != nil {
		t.key = f.evaluate(e.KeyExpr)
	}
	t.value = f.evaluate(e.ValExpr)
	return t
}

func (t turn) isDecided() bool {
	if t.condition != nil {
		if _, decided := toBool(t.condition); !decided {
			return false
		}
	}
	if t.key == nil {
		return true
	}
	_, named := toKey(t.key, false)
	return named
}

func (f *frame) loop(e *hclsyntax.ForExpr) *Value {
	source := f.evaluate(e.CollExpr)
	all, items, listed := rounds(source)
	if !listed {
		return f.unknownLoop(e, source, []turn{f.turn(e, anyRound(source, e.ValVar))})
	}
	turns := make([]turn, len(all))
	decided := true
	for i, r := range all {
		turns[i] = f.turn(e, r)
		decided = decided && turns[i].isDecided()
	}
	if !decided {
		return f.unknownLoop(e, source, turns)
	}
	choices := []*Reads{source.reads}
	var kept []entry
	keepsKeys := true
	for _, t := range turns {
		if t.condition != nil {
			choices = append(choices, t.condition.reads)
		}
		if t.value == nil {
			keepsKeys = keepsKeys && e.KeyExpr != nil
			continue
		}
		key := target.IntKey(len(kept))
		if t.key != nil {
			key, _ = toKey(t.key, false)
			choices = append(choices, t.key.reads)
		}
		keepsKeys = keepsKeys && key == t.from.key
		kept = append(kept, entry{key: key, value: t.value.alsoReading(t.from.anchor), anchor: t.from.anchor})
	}
	// Cutting instances from the source moves the later elements of a list, unless each keeps its place.
	if e.Group || e.KeyExpr == nil && !keepsKeys {
		f.see(items.shape)
		choices = append(choices, items.shape)
	}
	result := gather(e, kept, items.shape)
	if result.items != nil && keepsKeys {
		result.items.absent = items.absent
	}
	return result.alsoReading(choices...)
}

// gather makes the result of a for expression.
func gather(e *hclsyntax.ForExpr, kept []entry, shape *Reads) *Value {
	if e.KeyExpr == nil {
		return tuple(kept, shape)
	}
	byKey := make(map[target.Key]entry, len(kept))
	groups := map[target.Key][]entry{}
	for _, element := range kept {
		if _, repeated := byKey[element.key]; repeated {
			return failure("repeated key", tuple(kept, shape))
		}
		if e.Group {
			groups[element.key] = append(groups[element.key], element)
		} else {
			byKey[element.key] = element
		}
	}
	for key, members := range groups {
		byKey[key] = entry{key: key, value: tuple(members, nil)}
	}
	return object(byKey, shape)
}

func (f *frame) unknownLoop(e *hclsyntax.ForExpr, source *Value, turns []turn) *Value {
	operands := []*Value{source, known(cty.BoolVal(e.Group))}
	for _, t := range turns {
		for _, part := range []*Value{t.condition, t.key, t.value} {
			if part == nil {
				part = unknown("nothing")
			}
			operands = append(operands, part)
		}
	}
	result := f.opaque("for", operands...)
	result.failed = source.failed // a turn that fails may never be taken
	return result
}

func (f *frame) splat(e *hclsyntax.SplatExpr) *Value {
	source := f.evaluate(e.Source)
	each := func(element *Value) *Value {
		f.bound = &binding{symbol: e.Item, value: element, outer: f.bound}
		defer func() { f.bound = f.bound.outer }()
		return f.evaluate(e.Each)
	}
	ty := source.constant.Type()
	givesList := ty.IsListType() || ty.IsSetType()
	isSingle := source.items != nil && !source.items.sequence || source.isKnown() && !givesList && !ty.IsTupleType()
	switch {
	case isSingle && source.isNull():
		return source.part(cty.EmptyTupleVal)
	case isSingle:
		return tupleOf([]*Value{each(source)})
	}
	all, items, listed := rounds(source)
	if !listed {
		result := f.opaque("splat", source, each(anyRound(source, "*").value))
		result.failed = source.failed
		return result
	}
	entries := make([]entry, len(all))
	for i, r := range all {
		entries[i] = entry{value: each(r.value).alsoReading(r.anchor), anchor: r.anchor}
	}
	result := tuple(entries, items.shape)
	if !result.isKnown() || ty.IsTupleType() {
		return result.alsoReading(source.reads)
	}
	elements := result.constant.AsValueSlice()
	if givesList && len(elements) > 0 && cty.CanListVal(elements) {
		return derived(cty.ListVal(elements), []*Value{result, source})
	}
	// The elements are known, but not whether they form a list or a tuple, nor the type of an empty list.
	listing, _ := result.listing()
	return listing.mapped(func(e entry) *Value { return e.value }).alsoReading(source.reads)
}
