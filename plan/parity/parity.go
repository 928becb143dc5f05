// Package parity compares plans: a scoped plan with the full plan inside its
// scope, or any two. It also checks that a plan does nothing at all.
package parity

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Options narrow a comparison. The zero Options compare everything.
type Options struct {
	// Covers says which addresses are compared. When it is set, only the outputs
	// that the scoped plan has are compared, since a scope plans only some.
	Covers func(target.Address) bool
	// EveryOutput compares the outputs that the scoped plan lacks too, even with Covers.
	EveryOutput bool
	// IgnoreOutputs names root outputs that are left out.
	IgnoreOutputs []string
	// AllowEmpty lets a comparison pass that covers nothing of plans that have changes.
	// Set it only where Covers is known to be right, since a mistyped address covers nothing too.
	AllowEmpty bool
	// Unredacted vouches that neither plan has been redacted, so that a value which spells [plan.RedactedText] is compared like any other.
	Unredacted bool
}

// Compare is [Options.Compare] with only Covers set. Nil covers everything.
func Compare(full, scoped *plan.Plan, covers func(target.Address) bool) Result {
	return Options{Covers: covers}.Compare(full, scoped)
}

// Compare finds where two plans would do different things: in actions, the
// order of a replacement, values, unknowns, moves, imports, deferrals,
// invocations and outputs. A plan that may be errored agrees with nothing, and plans
// that have changes do not agree if nothing of them was compared. Nor do values
// that [plan.Plan.Redact] has replaced, since any two of those look alike.
//
// The order of entries, drift, the engine's version and the time of planning do
// not count, and an object that is left alone is the same as one not listed.
func (o Options) Compare(full, scoped *plan.Plan) Result {
	c := comparison{Options: o, full: full, scoped: scoped}
	if !sound(full) || !sound(scoped) {
		c.add(Difference{Kind: Errored, Full: health(full), Scoped: health(scoped)})
	}
	if full != nil && scoped != nil {
		c.changes()
		c.deferrals()
		c.invocations()
		objects := c.compared
		c.outputs()
		c.refuseEmpty(objects)
	}
	return Result{done: true, compared: c.compared, differences: c.found}
}

// refuseEmpty fails a comparison that has proven nothing. Outputs are compared
// whatever the scope is, so they do not make up for objects.
func (c *comparison) refuseEmpty(objects int) {
	if c.AllowEmpty || len(c.found) > 0 {
		return
	}
	missedObjects := objects == 0 && (changesObjects(c.full) || changesObjects(c.scoped))
	missedOutputs := c.compared == 0 && (c.changesOutputs(c.full) || c.changesOutputs(c.scoped))
	if missedObjects || missedOutputs {
		c.add(Difference{Kind: NothingCompared, Full: uncompared(c.full), Scoped: uncompared(c.scoped)})
	}
}

func changesObjects(p *plan.Plan) bool {
	return hasAny(p.Mutations()) || hasAny(p.Deferred()) || hasAny(p.Invocations())
}

func (c *comparison) changesOutputs(p *plan.Plan) bool {
	for output := range p.Outputs() {
		if output.Action().Mutates() && !slices.Contains(c.IgnoreOutputs, output.Name()) {
			return true
		}
	}
	return false
}

func hasAny[T any](items iter.Seq[T]) bool {
	for range items {
		return true
	}
	return false
}

func uncompared(p *plan.Plan) string {
	if p.IsNoOp() {
		return "no changes"
	}
	return "changes outside what is compared"
}

func sound(p *plan.Plan) bool { return health(p) == "sound" }

func health(p *plan.Plan) string {
	switch {
	case p == nil || p.FormatVersion() == "":
		return "missing"
	case p.Errored():
		return "errored"
	case p.MayBeErrored():
		return "one that may be errored, as terraform-json drops that; read the engine's own JSON, or call Plan.AssumeNotErrored"
	}
	return "sound"
}

type comparison struct {
	Options
	full, scoped *plan.Plan
	compared     int
	found        []Difference
}

const notPlanned = "not planned"

func (c *comparison) add(d Difference) { c.found = append(c.found, d) }

func (c *comparison) covers(address target.Address) bool { return c.Covers == nil || c.Covers(address) }

func (c *comparison) coversChange(change plan.Change) bool {
	previous, moved := change.PreviousAddress()
	return c.covers(change.Address()) || moved && c.covers(previous)
}

// pairs joins the two plans' items by key. A side that has none is nil.
type pairs[K comparable, V any] map[K][2]*V

func (p pairs[K, V]) put(side int, key K, item V) {
	pair := p[key]
	pair[side] = &item
	p[key] = pair
}

func (c *comparison) changes() {
	all := pairs[target.Object, plan.Change]{}
	for side, p := range []*plan.Plan{c.full, c.scoped} {
		for change := range p.Changes() {
			all.put(side, change.Object(), change)
		}
		for change := range p.Mutations() {
			all.put(side, change.Object(), change)
		}
	}
	maps.DeleteFunc(all, func(_ target.Object, pair [2]*plan.Change) bool {
		return !slices.ContainsFunc(pair[:], func(change *plan.Change) bool { return change != nil && c.coversChange(*change) })
	})
	for _, object := range slices.SortedFunc(maps.Keys(all), target.Object.Compare) {
		c.compared++
		c.change(Difference{Object: object}, all[object][0], all[object][1])
	}
}

func idle(change *plan.Change) bool {
	return change == nil || !change.Mutates() && change.Action() != plan.ReadData
}

func describe(change *plan.Change) string {
	if change == nil {
		return notPlanned
	}
	text := strings.Join(change.Actions(), ", ")
	if previous, moved := change.PreviousAddress(); moved {
		text += ", moved from " + previous.String()
	}
	if change.Importing() {
		text += ", imported"
	}
	return text
}

func (c *comparison) change(at Difference, full, scoped *plan.Change) {
	differ := func(kind Kind) {
		c.add(Difference{Kind: kind, Object: at.Object, Full: describe(full), Scoped: describe(scoped)})
	}
	if full == nil || scoped == nil {
		if !idle(full) || !idle(scoped) {
			differ(Actions)
		}
		return
	}
	a, b := full.Actions(), scoped.Actions()
	if !slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b))) {
		differ(Actions)
	} else if !slices.Equal(a, b) {
		differ(Order)
	}
	fromFull, _ := full.PreviousAddress()
	fromScoped, _ := scoped.PreviousAddress()
	// An engine's destroy plan names no moves, unless it was made without a refresh.
	isUnsaid := full.Action() == plan.Delete && fromFull.IsRoot() != fromScoped.IsRoot()
	if fromFull != fromScoped && !isUnsaid {
		differ(Move)
	}
	if full.Importing() != scoped.Importing() {
		differ(Import)
	} else {
		c.values(at, Import, full.Import(), scoped.Import())
	}
	if !idle(full) || !idle(scoped) {
		c.values(at, PriorValue, full.Before(), scoped.Before())
	}
	c.values(at, Value, full.After(), scoped.After())
}

func (c *comparison) values(at Difference, kind Kind, full, scoped plan.Value) {
	unseen := Difference{Kind: redacted, Object: at.Object, Output: at.Output, Full: "redacted", Scoped: "redacted"}
	isNoted := len(c.found) > 0 && c.found[len(c.found)-1] == unseen
	// Where only one is redacted, the values differ.
	if !c.Unredacted && !isNoted && isRedacted(full) && isRedacted(scoped) {
		c.add(unseen)
	}
	for _, d := range plan.Diff(full, scoped) {
		if c.onlyPlanTime(d) {
			continue
		}
		at.Kind, at.Path, at.Full, at.Scoped = kind, d.Path, d.Before.String(), d.After.String()
		if kind == Value && (d.Before.Presence() == plan.UnknownValue) != (d.After.Presence() == plan.UnknownValue) {
			at.Kind = Unknown
		}
		c.add(at)
	}
}

// isRedacted reports whether [plan.Plan.Redact] has replaced a part of a value or of a key in it.
func isRedacted(v plan.Value) bool {
	value, _ := v.Cty() // an absent one is null
	return holdsPlaceholder(value)
}

func holdsPlaceholder(marked cty.Value) bool {
	value, _ := marked.Unmark()
	if value.CanIterateElements() {
		for key, element := range value.Elements() {
			if holdsPlaceholder(key) || holdsPlaceholder(element) {
				return true
			}
		}
	}
	return marked.HasMark(scrub.Placeholder) || value.Type() == cty.String && strings.Contains(value.AsString(), plan.RedactedText)
}

// onlyPlanTime reports whether two strings differ by plantimestamp() alone.
func (c *comparison) onlyPlanTime(d plan.Difference) bool {
	around := func(v plan.Value, p *plan.Plan) []string {
		value, _ := v.Cty()
		if value, _ = value.Unmark(); p.Timestamp() == "" || value.Type() != cty.String {
			return nil
		}
		return strings.Split(value.AsString(), p.Timestamp())
	}
	parts := around(d.Before, c.full)
	return len(parts) > 1 && d.Before.Sensitive() == d.After.Sensitive() && slices.Equal(parts, around(d.After, c.scoped))
}

func (c *comparison) deferrals() {
	all := pairs[target.Object, plan.Deferred]{}
	for side, p := range []*plan.Plan{c.full, c.scoped} {
		for d := range p.Deferred() {
			// Without its keys, an address may stand for covered instances.
			if c.coversChange(d.Change) || d.Reason == "instance_count_unknown" {
				all.put(side, d.Change.Object(), d)
			}
		}
	}
	text := func(d *plan.Deferred) string {
		if d == nil {
			return "not deferred"
		}
		return "deferred " + describe(&d.Change)
	}
	for _, object := range slices.SortedFunc(maps.Keys(all), target.Object.Compare) {
		c.compared++
		if pair := all[object]; text(pair[0]) != text(pair[1]) {
			c.add(Difference{Kind: Deferral, Object: object, Full: text(pair[0]), Scoped: text(pair[1])})
		} else {
			c.values(Difference{Object: object}, Value, pair[0].Change.After(), pair[1].Change.After())
		}
	}
}

func (c *comparison) invocations() {
	type key struct {
		address, trigger target.Address
		event            string
		repeat           int
	}
	all := pairs[key, plan.Invocation]{}
	for side, p := range []*plan.Plan{c.full, c.scoped} {
		for call := range p.Invocations() {
			k := key{call.Address, call.Trigger, call.Event, 0}
			for all[k][side] != nil {
				k.repeat++
			}
			if c.covers(cmp.Or(call.Trigger, call.Address)) {
				all.put(side, k, call)
			}
		}
	}
	text := func(call *plan.Invocation) string {
		switch {
		case call == nil:
			return notPlanned
		case call.Trigger.IsRoot():
			return "invoked"
		}
		return "invoked by " + call.Trigger.String() + " on " + call.Event
	}
	for _, k := range slices.SortedFunc(maps.Keys(all), func(a, b key) int {
		return cmp.Or(a.address.Compare(b.address), a.trigger.Compare(b.trigger), cmp.Compare(a.event, b.event), a.repeat-b.repeat)
	}) {
		c.compared++
		at := Difference{Kind: Invocation, Object: target.Object{Address: k.address}, Full: text(all[k][0]), Scoped: text(all[k][1])}
		if at.Full != at.Scoped {
			c.add(at)
		} else {
			c.values(at, Value, all[k][0].Config(), all[k][1].Config())
		}
	}
}

func (c *comparison) outputs() {
	all := pairs[string, plan.Output]{}
	for side, p := range []*plan.Plan{c.full, c.scoped} {
		for output := range p.Outputs() {
			all.put(side, output.Name(), output)
		}
	}
	text := func(output *plan.Output) string {
		if output == nil {
			return notPlanned
		}
		return strings.Join(output.Actions(), ", ")
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		full, scoped := all[name][0], all[name][1]
		if scoped == nil && c.Covers != nil && !c.EveryOutput || slices.Contains(c.IgnoreOutputs, name) {
			continue
		}
		c.compared++
		at := Difference{Kind: Actions, Output: name, Full: text(full), Scoped: text(scoped)}
		if full == nil || scoped == nil {
			if cmp.Or(full, scoped).Action().Mutates() {
				c.add(at)
			}
			continue
		}
		if at.Full != at.Scoped {
			c.add(at)
		}
		c.values(at, Value, full.After(), scoped.After())
	}
}
