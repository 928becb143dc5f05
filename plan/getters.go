package plan

import "math/big"

// shown returns the node if it is of that kind, and nothing in it is secret.
func (v Value) shown(kind nodeKind) (*node, bool) {
	isPlain := v.node.is(kind) && !v.node.hidden && !v.node.sensitive && !v.node.isRedacted()
	if !isPlain || kind != boolNode && v.scrub(v.node.text) != v.node.text {
		return nil, false
	}
	return v.node, true
}

// AsString returns a known string. Like the other getters it never panics, and reports false for
// anything else: another type, a null, an unknown, a secret, a text that holds a copy of one, or a redacted value.
// A check that gets false has not seen the value, and should not let it pass.
func (v Value) AsString() (string, bool) {
	n, ok := v.shown(stringNode)
	return n.str(), ok
}

// AsBool returns a known boolean; see [Value.AsString].
func (v Value) AsBool() (value, ok bool) {
	n, ok := v.shown(boolNode)
	return ok && n.isTrue(), ok
}

// AsInt returns a known whole number that fits; see [Value.AsString].
func (v Value) AsInt() (int64, bool) {
	number, ok := v.number()
	if !ok {
		return 0, false
	}
	whole, accuracy := number.Int64()
	if accuracy != big.Exact {
		return 0, false
	}
	return whole, true
}

// AsFloat returns the float that is nearest to a known number; see [Value.AsString].
func (v Value) AsFloat() (float64, bool) {
	number, ok := v.number()
	if !ok {
		return 0, false
	}
	nearest, _ := number.Float64()
	return nearest, true
}

func (v Value) number() (*big.Float, bool) {
	n, ok := v.shown(numberNode)
	if !ok {
		return nil, false
	}
	return parseNumber(n.text)
}
