package eval

import (
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Secrets gathers the constants that sensitive values are made of. The zero value is ready for use.
type Secrets struct {
	// Constants must never be shown.
	Constants []cty.Value

	searched, taken map[*Value]bool
}

// Search adds the sensitive values that go into v.
func (s *Secrets) Search(v *Value) {
	if s.searched == nil {
		s.searched, s.taken = map[*Value]bool{}, map[*Value]bool{}
	}
	for pending := []*Value{v}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if next == nil || s.searched[next] || next.isKnown() {
			continue
		}
		s.searched[next] = true
		if next.trait == secret {
			s.take(next)
		}
		pending = append(append(pending, next.operands...), next.elements()...)
	}
}

// take adds all that can show in v.
func (s *Secrets) take(v *Value) {
	for pending := []*Value{v}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if next == nil || s.taken[next] {
			continue
		}
		s.taken[next] = true
		if next.isKnown() {
			s.Constants = append(s.Constants, next.constant)
			continue
		}
		pending = append(append(pending, next.ingredients()...), next.elements()...)
	}
}

func (v *Value) elements() []*Value {
	if v.items == nil || v.items.open || v.items.summary != nil {
		return nil
	}
	var elements []*Value
	for _, e := range v.items.entries() {
		elements = append(elements, e.value)
	}
	return elements
}

// ingredients returns the operands whose text can show in an unknown. The others only name or choose something.
func (v *Value) ingredients() []*Value {
	switch v.operation {
	case indexing, "index", "element", "each value", "convert", "unify":
		return v.operands[:min(1, len(v.operands))]
	case "conditional":
		return v.operands[min(1, len(v.operands)):]
	case "template", "template file", "template loop", "join", "base64decode", "urlencode",
		"for", "lookup", "object", "default", "unless null", "error", anyOrder:
		return v.operands
	}
	if v.trait == secret || strings.Contains(v.operation, "()") {
		return v.operands
	}
	return nil
}
