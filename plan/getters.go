package plan

import "math/big"

// shows reports whether the value is of that kind, and nothing in it is secret.
func (v Value) shows(kind nodeKind) bool {
	isPlain := v.node.is(kind) && !v.node.hidden && !v.node.sensitive && !v.node.isRedacted()
	return isPlain && (kind == boolNode || v.scrub(v.node.text) == v.node.text)
}

// AsString returns a known string. Like the other getters it never panics, and reports false for
// anything else: another type, a null, an unknown, a secret, a text that holds a copy of one, or a redacted value.
// A check that gets false has not seen the value, and should not let it pass.
func (v Value) AsString() (string, bool) {
	if !v.shows(stringNode) {
		return "", false
	}
	return v.node.text, true
}

// AsBool returns a known boolean; see [Value.AsString].
func (v Value) AsBool() (value, ok bool) {
	ok = v.shows(boolNode)
	return ok && v.node.isTrue(), ok
}

// AsInt returns a known whole number that fits; see [Value.AsString].
func (v Value) AsInt() (int64, bool) {
	if number, ok := v.number(); ok {
		if whole, accuracy := number.Int64(); accuracy == big.Exact {
			return whole, true
		}
	}
	return 0, false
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
	if !v.shows(numberNode) {
		return nil, false
	}
	return parseNumber(v.node.text)
}
