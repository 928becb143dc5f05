// Package target names the things in a configuration and in a state.
//
// An [Address] selects objects, as -target does: a module, a resource, or one
// instance of either. A [Block] names a declaration, and so has no instance
// keys. Both are small comparable values whose String parses back. A [Set]
// holds addresses, and a [Reservation] says which of them a run reads and writes.
package target

import (
	"cmp"
	"iter"
	"strings"
)

// Address selects objects. A step without a key selects every instance of that
// step, present or future. The zero Address is the root module: everything.
type Address struct{ text string }

// Step is one part of an address: a module call, or the final resource.
type Step struct {
	Kind Kind
	Type string // empty for a module
	Name string
	Key  Key
}

func (s Step) unkeyed() Step {
	s.Key = Key{}
	return s
}

func (s Step) appendTo(text []byte) []byte {
	if len(text) > 0 {
		text = append(text, '.')
	}
	text = append(text, s.Kind.prefix()...)
	if s.Kind != Module {
		text = append(append(text, s.Type...), '.')
	}
	return append(append(text, s.Name...), s.Key.String()...)
}

// Join returns the address made of steps, or an error if they do not form one.
func Join(steps ...Step) (Address, error) {
	if len(steps) == 0 {
		return Address{}, nil
	}
	var buffer [128]byte
	text := buffer[:0]
	for _, step := range steps {
		text = step.appendTo(text)
	}
	return Parse(string(text))
}

// String returns the canonical form, which is the one that the engines print.
func (a Address) String() string { return a.text }

// IsRoot reports whether a is the zero Address.
func (a Address) IsRoot() bool { return a.text == "" }

// Steps yields the module calls from the root down, then the resource, if any.
func (a Address) Steps() iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for rest := a.text; rest != ""; {
			var step Step
			if step, rest = nextStep(rest); !yield(step) {
				return
			}
		}
	}
}

// Last returns the final step. For the root it is a module without a name.
func (a Address) Last() Step {
	step, _ := a.split()
	return step
}

func (a Address) split() (last Step, parent Address) {
	last.Kind = Module
	for rest := a.text; rest != ""; {
		parent.text = a.text[:max(len(a.text)-len(rest)-1, 0)]
		last, rest = nextStep(rest)
	}
	return last, parent
}

// Kind returns the kind of the final step.
func (a Address) Kind() Kind { return a.Last().Kind }

// Parent returns the module instance that holds a.
func (a Address) Parent() Address {
	_, parent := a.split()
	return parent
}

// WithKey returns a with the key of its final step replaced; the zero Key
// removes it. The root has no key, and is returned as it is.
func (a Address) WithKey(key Key) Address {
	last, parent := a.split()
	if a.IsRoot() || last.Key == key {
		return a
	}
	last.Key = key
	var buffer [128]byte
	return Address{string(last.appendTo(append(buffer[:0], parent.text...)))}
}

// In returns a as seen from the root, given that it is relative to module.
// If module is a resource, the module that holds it is used.
func (a Address) In(module Address) Address {
	if module.Kind() != Module {
		module = module.Parent()
	}
	if module.IsRoot() || a.IsRoot() {
		return Address{module.text + a.text}
	}
	return Address{module.text + "." + a.text}
}

// Unkeyed returns a without any instance key.
func (a Address) Unkeyed() Address {
	if !a.hasKeys() {
		return a
	}
	text := make([]byte, 0, len(a.text))
	for step := range a.Steps() {
		text = step.unkeyed().appendTo(text)
	}
	return Address{string(text)}
}

func (a Address) hasKeys() bool { return strings.IndexByte(a.text, '[') >= 0 }

// Block returns the declaration that a belongs to.
func (a Address) Block() Block {
	if a.IsRoot() {
		return Block{}
	}
	whole := a.Unkeyed()
	last, parent := whole.split()
	own := strings.TrimPrefix(whole.text[len(parent.text):], ".")
	return Block{module: parent.text, kind: last.Kind, name: strings.TrimPrefix(own, last.Kind.prefix())}
}

// Contains reports whether a selects everything that other selects.
func (a Address) Contains(other Address) bool {
	x, y := a.text, other.text
	for x != "" {
		if y == "" {
			return false
		}
		var outer, inner Step
		outer, x = nextStep(x)
		inner, y = nextStep(y)
		if outer != inner && outer != inner.unkeyed() {
			return false
		}
	}
	return true
}

// Overlaps reports whether some object could be selected by both.
func (a Address) Overlaps(other Address) bool {
	for x, y := a.text, other.text; x != "" && y != ""; {
		var left, right Step
		left, x = nextStep(x)
		right, y = nextStep(y)
		if left != right && left != right.unkeyed() && left.unkeyed() != right {
			return false
		}
	}
	return true
}

// Intersect returns the address of what both select, if there is any.
func (a Address) Intersect(other Address) (Address, bool) {
	var buffer [128]byte
	text := buffer[:0]
	x, y := a.text, other.text
	for x != "" && y != "" {
		var left, right Step
		left, x = nextStep(x)
		right, y = nextStep(y)
		if left.Key.IsZero() {
			left, right = right, left
		}
		if left != right && left.unkeyed() != right {
			return Address{}, false
		}
		text = left.appendTo(text)
	}
	if len(text) > 0 && x+y != "" {
		text = append(text, '.')
	}
	return Address{string(text) + x + y}, true
}

// Compare orders addresses naturally: [2] before [10], a module's own
// resources before its child modules, and a selector before what it contains.
func (a Address) Compare(other Address) int {
	x, y := a.text, other.text
	for x != "" && y != "" {
		var left, right Step
		left, x = nextStep(x)
		right, y = nextStep(y)
		if left != right {
			return cmp.Or(cmp.Compare(left.Kind, right.Kind), compareNames(left.Type, right.Type),
				compareNames(left.Name, right.Name), left.Key.compare(right.Key))
		}
	}
	return cmp.Compare(len(x), len(y))
}

// MarshalText returns the canonical form.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.text), nil }

// UnmarshalText parses text. Empty text is the root.
func (a *Address) UnmarshalText(text []byte) (err error) {
	if *a = (Address{}); len(text) > 0 {
		*a, err = Parse(string(text))
	}
	return err
}

// Object is one object in a state or a plan: an instance's current object, or
// one that create_before_destroy has deposed.
type Object struct {
	Address Address `json:"address"`
	Deposed string  `json:"deposed,omitempty"`
}

// String returns the address, followed by the deposed key if there is one.
func (o Object) String() string {
	if o.Deposed == "" {
		return o.Address.text
	}
	return o.Address.text + " (deposed " + escapeKey(o.Deposed) + ")"
}

// Compare orders objects by address, the current object first.
func (o Object) Compare(other Object) int {
	return cmp.Or(o.Address.Compare(other.Address), strings.Compare(o.Deposed, other.Deposed))
}
