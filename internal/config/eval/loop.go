package eval

// A for expression over known keys is evaluated turn by turn, so each element of the result reads only what its turn reads. In
//
//	{ for k, db in aws_db_instance.db : k => db.id if k != "b" }
//
// the element "a" reads db["a"]. If the keys, or a turn's key or condition, are unknown, the result is one unknown that reads everything in it.

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2/hclsyntax"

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
			all[i] = round{entry: e, iterator: Constant(keyValue(e.key))}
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

// inAnyRound evaluates the body of a loop once, for every turn over a value that cannot be listed.
// Loops can nest over one value, so the variables of each are told apart by its depth.
func (f *frame) inAnyRound(source *Value, body func(round) []*Value) *Value {
	depth := Unknown(fmt.Sprint("depth ", f.loops))
	f.loops++
	defer func() { f.loops-- }()
	r := round{entry: entry{value: Unknown("any element", depth, source)}, iterator: Unknown("any key", depth, source)}
	return Unknown("for", append([]*Value{depth}, body(r)...)...)
}

// turn is what a for expression gives in one round. The parts that it lacks are nil.
type turn struct {
	from                  round
	condition, key, value *Value
	undecided             bool // its condition or its key is not known
}

func (f *frame) turn(e *hclsyntax.ForExpr, r round) turn {
	outer := f.bound
	defer func() { f.bound = outer }()
	f.bind(e.KeyVar, r.iterator)
	f.bind(e.ValVar, r.value)
	t := turn{from: r}
	if e.CondExpr != nil {
		t.condition = f.evaluate(e.CondExpr)
		truth, decided := t.condition.Truth()
		if decided && !truth {
			return t
		}
		t.undecided = !decided
	}
	if e.KeyExpr != nil {
		t.key = f.evaluate(e.KeyExpr)
		_, named := toName(t.key)
		t.undecided = t.undecided || !named
	}
	t.value = f.evaluate(e.ValExpr)
	return t
}

func (f *frame) loop(e *hclsyntax.ForExpr) *Value {
	source := f.evaluate(e.CollExpr)
	if source.isUnordered() && !e.Group {
		return f.loopInAnyOrder(e, source)
	}
	anyTurn := func(r round) []*Value { return partsOf(f.turn(e, r)) }
	all, items, listed := rounds(source)
	if !listed {
		return f.unknownLoop(e, source, f.inAnyRound(source, anyTurn))
	}
	if len(all) == 0 && e.CondExpr != nil && f.forgiven > 0 { // the engines check the condition even so
		f.risk(f.inAnyRound(source, anyTurn))
	}
	turns, decided := f.turns(e, all)
	if !decided {
		return f.unknownLoop(e, source, partsOf(turns...)...)
	}
	return f.gathered(e, source, items, turns)
}

// turns evaluates every round, and reports whether all their conditions and keys are known.
func (f *frame) turns(e *hclsyntax.ForExpr, all []round) (turns []turn, decided bool) {
	turns, decided = make([]turn, len(all)), true
	for i, r := range all {
		turns[i] = f.turn(e, r)
		decided = decided && !turns[i].undecided
	}
	return turns, decided
}

// partsOf returns the condition, the key and the value of each turn.
func partsOf(turns ...turn) (parts []*Value) {
	nothing := Unknown("no such part")
	for _, t := range turns {
		parts = append(parts, cmp.Or(t.condition, nothing), cmp.Or(t.key, nothing), cmp.Or(t.value, nothing))
	}
	return parts
}

// gathered returns the result of turns that are decided.
func (f *frame) gathered(e *hclsyntax.ForExpr, source *Value, items *collection, turns []turn) *Value {
	choices := []*Reads{source.reads}
	kept := make([]entry, 0, len(turns))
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
			return withoutTypeIfFailed(Failure("repeated key", tuple(kept, shape)))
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

func (f *frame) unknownLoop(e *hclsyntax.ForExpr, source *Value, parts ...*Value) *Value {
	form := Unknown(fmt.Sprintf("keyed %t, grouped %t", e.KeyExpr != nil, e.Group))
	return f.opaque("for", append([]*Value{source, form}, parts...)...).failingLike(source) // a turn that fails may never be taken
}
