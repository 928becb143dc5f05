package eval

import (
	"slices"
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
	walk(v, s.searched, func(next *Value) []*Value {
		if next.isKnown() {
			return nil
		}
		if next.trait == secret {
			walk(next, s.taken, s.take)
		}
		return slices.Concat(next.operands, next.elements())
	})
}

// take adds a constant. Of an unknown, it returns all that can show in it.
func (s *Secrets) take(v *Value) []*Value {
	if v.isKnown() {
		s.Constants = append(s.Constants, v.constant)
		return nil
	}
	return slices.Concat(v.ingredients(), v.elements())
}

func (v *Value) elements() []*Value {
	if v.items == nil || v.items.open || v.items.summary != nil {
		return nil
	}
	return v.items.values()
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
