package plan

import (
	"bytes"
	"fmt"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// Redact returns the plan with [RedactedText] in place of its secrets. The
// result is a valid plan of the same format, and is otherwise the same byte for byte.
//
// A secret is whatever the plan marks as sensitive, in any section, and any
// unmarked copy of one, also inside a longer string, a map's key, JSON, a URL
// or base64. So is each line of one, and a field of one that is a document.
// Copies shorter than four bytes are not looked for. Addresses are never changed.
func (p *Plan) Redact() (*Plan, error) {
	r := redactor{
		Scanner: jsonscan.New(p.document), secrets: p.secrets(),
		in: p.document, out: make([]byte, 0, len(p.document)+len(p.document)/64), keys: map[string]string{},
	}
	if r.document(); r.Err() != nil { // the rest would be copied as it is
		return nil, diag.Errorf(diag.InvalidPlan, "cannot redact the plan: %w", r.Err()).WithFix(showFix)
	}
	redacted, err := Parse(append(r.out, r.in[r.copied:]...))
	if err != nil {
		return nil, err
	}
	redacted.mayBeErrored, redacted.watch = p.mayBeErrored, p.watch
	return redacted.WithGraph(p.graph), nil
}

// redactor copies a document, and replaces parts of it on the way.
type redactor struct {
	*jsonscan.Scanner
	*secrets
	in, out []byte
	copied  int
	keys    map[string]string // the stand-ins of keys that hold secrets
	// configAt is where the configuration starts while it is being copied, or 0.
	configAt int
}

func (r *redactor) replace(start, end int, with []byte) {
	r.out = append(append(r.out, r.in[r.copied:start]...), with...)
	r.copied = end
}

// overwrite replaces the value at the cursor.
func (r *redactor) overwrite(with string) {
	start := r.Offset()
	r.Skip()
	r.replace(start, r.Offset(), []byte(with))
}

// object and array fall back to treating what has another shape as a value.
func (r *redactor) object(visit func(key []byte)) {
	if r.Peek() != '{' {
		r.value(nil)
		return
	}
	for key := range r.Object() {
		visit(key)
	}
}

func (r *redactor) array(visit func()) {
	if r.Peek() != '[' {
		r.value(nil)
		return
	}
	for range r.Array() {
		visit()
	}
}

// ahead returns a string property of the object at the cursor, without moving it.
func (r *redactor) ahead(name string) []byte {
	probe := *r.Scanner
	for key := range members(&probe) {
		if string(key) == name && probe.Peek() == '"' {
			return probe.Bytes()
		}
	}
	return nil
}

func (r *redactor) document() {
	r.object(func(key []byte) {
		switch string(key) {
		case "format_version", "terraform_version", "timestamp":
		case "variables":
			r.object(func(name []byte) { r.named(r.marked[variablePrefix+string(name)]) })
		case "resource_changes", "resource_drift", "action_invocations", "relevant_attributes", "checks":
			r.array(r.entry)
		case "deferred_changes", "deferred_action_invocations":
			r.array(func() { r.object(r.deferral) })
		case "output_changes":
			r.object(func(name []byte) { r.fields(r.marked[outputPrefix+string(name)]) })
		case "planned_values", "prior_state":
			r.object(r.state)
		case "configuration":
			r.configAt = r.Offset()
			r.configuration()
			r.configAt = 0
		default:
			r.value(nil)
		}
	})
}

func (r *redactor) deferral(key []byte) {
	if string(key) == "resource_change" || string(key) == "action_invocation" {
		r.entry()
	} else if string(key) != "reason" {
		r.value(nil)
	}
}

func (r *redactor) state(key []byte) {
	switch string(key) {
	case "format_version", "terraform_version", "address":
	case "values", "root_module":
		r.object(r.state)
	case "child_modules":
		r.array(func() { r.object(r.state) })
	case "resources":
		r.array(r.entry)
	case "outputs":
		r.object(func(name []byte) { r.named(r.marked[outputPrefix+string(name)]) })
	default:
		r.value(nil)
	}
}

// named copies a variable, or an output in a state.
func (r *redactor) named(m *marks) {
	r.object(func(key []byte) {
		switch {
		case string(key) == "value":
			r.value(m)
		case string(key) == "type" && m.whole():
			r.overwrite(`"string"`) // that of the placeholder; an object's type lists its keys
		case string(key) == "type":
			r.mask(nil)
		default:
			r.value(nil)
		}
	})
}

// entry copies anything that has an address.
func (r *redactor) entry() { r.fields(r.marksAhead()) }

// marksAhead returns the marks of the entry at the cursor, without moving it.
func (r *redactor) marksAhead() *marks {
	if len(r.marked) == 0 {
		return nil
	}
	address := r.ahead("address")
	if m := r.marked[subjectOf(address)]; m != nil || address != nil {
		return m
	}
	if joined, ok := addressFromParts(*r.Scanner); ok {
		return r.marked[joined.String()]
	}
	return r.marked[subjectOf(r.ahead("resource"))]
}

func (r *redactor) fields(m *marks) {
	r.object(func(key []byte) {
		switch string(key) {
		case "address", "previous_address", "module_address", "resource", "mode", "type", "name", "index", "deposed",
			"deposed_key", "provider_name", "actions", "action_reason", "depends_on", "status", "schema_version",
			"identity_schema_version", "lifecycle_action_trigger":
		case "change":
			r.fields(m)
		case "instances":
			r.array(r.entry)
		case "before", "after", "values", "config_values", "importing":
			r.value(m)
		case "after_unknown", "before_sensitive", "after_sensitive", "sensitive_values", "config_unknown", "config_sensitive":
			r.mask(m)
		case "replace_paths":
			r.array(func() { r.path(m) })
		case "attribute":
			r.path(m)
		default:
			r.value(nil)
		}
	})
}

func (r *redactor) configuration() {
	for range elements(r.Scanner) {
		r.configuration()
	}
	for key := range members(r.Scanner) {
		switch name := string(key); {
		case name == "constant_value", name == "default":
			r.value(r.unreached)
		case (name == "description" || name == "source") && r.Peek() == '"':
			r.value(nil)
		default:
			r.configuration()
		}
	}
}

func (r *redactor) value(m *marks) {
	first := r.Peek()
	start := r.Offset()
	switch {
	case first == 'n':
	case m.whole(), r.configAt > 0 && r.constants[start-r.configAt]:
		r.overwrite(`"` + RedactedText + `"`)
	case r.unreached.whole() && (first == '"' || first == '-' || first-'0' < 10):
		r.overwrite(`"` + RedactedText + `"`)
	case m == nil && r.copies == nil && r.configAt == 0 && r.unreached == nil:
	case first == '{':
		for key := range r.Object() {
			r.key(key)
			r.value(m.attr(key))
		}
	case first == '[':
		for i := range r.Array() {
			r.value(m.index(i))
		}
	case first == '"':
		if text := r.copies.Changed(r.Bytes()); text != nil {
			r.replace(start, r.Offset(), appendString(nil, string(text)))
		}
	case first != 't' && first != 'f':
		if r.copies.Changed(r.Skip()) != nil {
			r.replace(start, r.Offset(), []byte(`"`+RedactedText+`"`))
		}
	}
}

// mask keeps a mask in step with its value, whose keys may have been replaced,
// and whose sensitive collections have become strings.
func (r *redactor) mask(m *marks) {
	switch first := r.Peek(); {
	case first != '{' && first != '[', m == nil && r.copies == nil:
	case m.whole():
		start := r.Offset()
		marked := readMarks(r.Skip()) != nil
		r.replace(start, r.Offset(), fmt.Append(nil, marked))
	case first == '{':
		for key := range r.Object() {
			r.key(key)
			r.mask(m.attr(key))
		}
	default:
		for i := range r.Array() {
			r.mask(m.index(i))
		}
	}
}

// path copies a list of steps, and ends it at a sensitive value.
func (r *redactor) path(m *marks) {
	if r.Peek() != '[' {
		r.value(nil)
		return
	}
	kept := r.Offset() + 1
	for range r.Array() {
		start := r.Offset()
		switch {
		case m.whole():
			r.Skip()
			r.replace(kept, r.Offset(), nil)
		case r.Peek() == '"':
			step := r.Bytes()
			if standIn, ok := r.standIn(step); ok {
				r.replace(start, r.Offset(), appendString(nil, standIn))
			}
			m = m.attr(step)
		case r.Peek()-'0' < 10:
			m = m.attr(r.Skip())
		default: // an element of a set
			r.overwrite(`"` + RedactedText + `"`)
		}
		kept = r.Offset()
	}
}

// standIn returns the replacement for a key that holds a secret. Different
// keys get different ones, and the same key always the same.
func (r *redactor) standIn(key []byte) (string, bool) {
	if r.copies == nil || attributeName(string(key)) {
		return "", false
	}
	scrubbed := r.copies.Changed(key)
	if scrubbed == nil {
		return "", false
	}
	if r.keys[string(key)] == "" {
		r.keys[string(key)] = fmt.Sprintf("%s #%d", scrubbed, len(r.keys)+1)
	}
	return r.keys[string(key)], true
}

// key replaces the key that was just read, if it holds a secret.
func (r *redactor) key(key []byte) {
	standIn, ok := r.standIn(key)
	if !ok {
		return
	}
	end := bytes.LastIndexByte(r.in[:r.Offset()], '"')
	start := bytes.LastIndexByte(r.in[:end], '"')
	for r.in[start-1] == '\\' { // no backslash can come before an opening quote
		start = bytes.LastIndexByte(r.in[:start], '"')
	}
	r.replace(start, end+1, appendString(nil, standIn))
}
