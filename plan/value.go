package plan

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

// RedactedText stands for a secret, in whatever is printed or redacted.
const RedactedText = "(sensitive value)"

const unknownText = "(known after apply)"

// Presence says what there is at one place in a value.
type Presence string

// The kinds of presence. Sensitivity is separate: see [Value.Sensitive].
const (
	Absent       Presence = "absent" // no such attribute, key or element
	Null         Presence = "null"
	UnknownValue Presence = "unknown" // not known until the apply
	Known        Presence = "known"   // though something inside it may not be
)

type mark string

// SensitiveMark is the cty mark on the sensitive parts of what [Value.Cty] returns.
const SensitiveMark mark = "sensitive"

// Value is an object's attributes, an output, or a part of either. It prints
// and marshals without its secrets. The zero Value is absent.
type Value struct {
	node *node
	// secrets are those of its plan, and of the plan that it was compared with.
	secrets [2]*scrub.Scrubber
	origin  *origin // nil unless the plan is watched
}

func (d delta) value(subject string, raw, unknown, sensitive []byte) Value {
	if d.plan == nil {
		return Value{}
	}
	s := d.plan.secrets()
	return Value{decode(raw, masks{readMarks(unknown), readMarks(sensitive), s.marked[subject]}), [2]*scrub.Scrubber{s.copies}, d.plan.watch.on(subject)}
}

// Before returns the object's attributes, or the output's value, before the change.
// That is null for a create. Each call decodes it anew.
func (d delta) Before() Value { return d.value(d.subject, d.before, nil, d.beforeSensitive) }

// After returns the planned attributes or value, which is null for a delete.
func (d delta) After() Value { return d.value(d.subject, d.after, d.afterUnknown, d.afterSensitive) }

// Import returns what identifies the imported object: an id or an identity.
func (c Change) Import() Value {
	v := c.value("", c.importing, nil, nil)
	if c.plan != nil && c.plan.withheld.coversID(c.subject) {
		return v.with(hide(v.node))
	}
	return v
}

// Config returns the arguments that the action is invoked with.
func (i Invocation) Config() Value {
	if i.config == nil {
		return Value{}
	}
	return i.config.After()
}

// Problems returns the messages of the conditions that failed, redacted.
func (c Check) Problems() (messages []string) {
	for _, problem := range c.result.Problems {
		if c.plan.withheld.all { // a message can quote any value, even one that the plan does not hold
			problem.Message = RedactedText
		}
		messages = append(messages, c.plan.RedactText(problem.Message))
	}
	return messages
}

// Presence says whether the value is absent, null, unknown or known.
func (v Value) Presence() Presence {
	switch {
	case v.node == nil:
		return Absent
	case v.node.kind == nullNode:
		return Null
	case v.node.kind == unknownNode:
		return UnknownValue
	}
	return Known
}

// Sensitive reports whether the plan marks the value, or one around it, as sensitive.
func (v Value) Sensitive() bool { return v.node != nil && v.node.sensitive }

// WhollyKnown reports whether nothing in the value is unknown.
func (v Value) WhollyKnown() bool {
	return !v.node.any(func(n *node) bool { return n.kind == unknownNode })
}

func (v Value) with(n *node) Value { return Value{n, v.secrets, v.origin} }

// Attr returns an attribute or a map's element. Inside an unknown value
// everything is unknown, and inside a null or absent one everything is absent.
func (v Value) Attr(name string) Value {
	if v.node.is(unknownNode) {
		return v
	}
	return v.with(v.node.attr(name))
}

// Index returns an element of a list or set, and is otherwise like [Value.Attr].
func (v Value) Index(i int) Value {
	if v.node.is(unknownNode) {
		return v
	}
	return v.with(v.node.index(i))
}

// At returns the value at path. A wildcard step leads to nothing.
func (v Value) At(path Path) Value {
	for rest := path.text; rest != ""; {
		var step pathStep
		switch step, rest, _ = cutStep(rest); step.kind {
		case nameStep:
			v = v.Attr(step.name)
		case indexStep:
			v = v.Index(step.index)
		case anyStep:
			return Value{}
		}
	}
	return v
}

// Elements yields the elements of a list, a set or a map, or an object's
// attributes, each with the one step that leads to it. A key that is a secret is redacted.
//
// An unknown value yields nothing, though it may come to have elements. A policy denies a plan
// in which a custom check loops over one, so ask [Value.Presence] first to decide that case yourself.
func (v Value) Elements() iter.Seq2[Path, Value] {
	return func(yield func(Path, Value) bool) {
		if v.node.is(unknownNode) || v.node.isRedacted() {
			v.origin.noteUnseen()
		}
		for i, child := range v.node.all() {
			step := Path{}.element(i)
			if v.node.kind == objectNode && v.node.hidden {
				step = Path{}.Attr(RedactedText)
			} else if v.node.kind == objectNode {
				step = Path{}.Attr(v.scrubKey(child.key))
			}
			if !yield(step, v.with(child)) {
				return
			}
		}
	}
}

// Cty returns the value with its secrets, which carry [SensitiveMark]. It
// reports false for an absent value. A plan has no schemas, so lists and sets
// are tuples, maps are objects, and nulls and unknowns have no type.
// A redacted plan may add a mark of its own, so strip marks with UnmarkDeep.
func (v Value) Cty() (cty.Value, bool) {
	if v.node == nil {
		return cty.NullVal(cty.DynamicPseudoType), false
	}
	return toCty(v.node, false), true
}

func toCty(n *node, marked bool) cty.Value {
	if n.sensitive && !marked {
		return toCty(n, true).Mark(SensitiveMark)
	}
	switch n.kind {
	case nullNode:
		return cty.NullVal(cty.DynamicPseudoType)
	case boolNode:
		return cty.BoolVal(n.isTrue())
	case stringNode:
		return cty.StringVal(n.text)
	case numberNode:
		if number, ok := parseNumber(n.text); ok {
			return cty.NumberVal(number)
		}
		return cty.UnknownVal(cty.Number)
	case listNode:
		items := make([]cty.Value, len(n.children))
		for i, child := range n.children {
			items[i] = toCty(child, marked)
		}
		return cty.TupleVal(items)
	case objectNode:
		attrs := make(map[string]cty.Value, len(n.children))
		for _, child := range n.children {
			attrs[child.key] = toCty(child, marked)
		}
		return cty.ObjectVal(attrs)
	}
	if n.redacted { // package parity must not take it for a plain unknown
		return cty.DynamicVal.Mark(scrub.Placeholder)
	}
	return cty.DynamicVal
}

// String returns the value on one line, much like JSON, without its secrets.
func (v Value) String() string {
	if v.node == nil {
		return "(absent)"
	}
	return string(v.appendTo(nil, v.node, ""))
}

// MarshalJSON writes the value with the strings [RedactedText] and
// "(known after apply)" in place of what cannot be shown. An absent value is null.
func (v Value) MarshalJSON() ([]byte, error) { return v.appendTo(nil, v.node, `"`), nil }

func (v Value) appendTo(out []byte, n *node, quote string) []byte {
	switch {
	case n == nil || n.kind == nullNode:
		return append(out, "null"...)
	case n.kind == unknownNode:
		return append(out, quote+unknownText+quote...)
	case n.hidden, n.kind == numberNode && v.scrub(n.text) != n.text:
		return append(out, quote+RedactedText+quote...)
	case n.kind == stringNode:
		if text := v.scrub(n.text); text != RedactedText {
			return appendString(out, text)
		}
		return append(out, quote+RedactedText+quote...)
	case n.kind == boolNode, n.kind == numberNode:
		return append(out, n.text...)
	}
	brackets := "[]"
	if n.kind == objectNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ", "...)
		}
		if n.kind == objectNode {
			out = append(appendString(out, v.scrubKey(child.key)), ": "...)
		}
		out = v.appendTo(out, child, quote)
	}
	return append(out, brackets[1])
}

func (v Value) scrub(text string) string {
	return v.secrets[1].Text(v.secrets[0].Text(text))
}

func (v Value) scrubKey(key string) string {
	if attributeName(key) {
		return key
	}
	return v.scrub(key)
}

func appendString(out []byte, text string) []byte {
	mayNeedEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if !strings.ContainsFunc(text, mayNeedEscape) {
		return append(append(append(out, '"'), text...), '"')
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
