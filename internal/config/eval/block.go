package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

type repetition uint8

const (
	once repetition = iota
	byCount
	byForEach
)

// Block is a declaration that has instances, in one instance of its module.
type Block struct {
	scope      *Scope
	kind       target.Kind
	name       string
	address    target.Address // the root for a kind that has none
	head       *hclsyntax.Body
	repetition repetition

	// The rest is filled in on demand.
	expansion *Result
	keys      []target.Key
	open      bool
	children  map[target.Key]*Scope
	values    map[hcl.Range]*Value // by the reference
}

// iteration is what each and count give in one instance.
type iteration struct {
	repetition repetition
	key, value *Value
	// reads is what the instance depends on through count or for_each.
	reads, anchor *Reads
}

func (it *iteration) get(root, name string) *Value {
	switch {
	case it == nil:
	case root == "count" && name == "index" && it.repetition == byCount, root == "each" && name == "key" && it.repetition == byForEach:
		return it.key
	case root == "each" && name == "value":
		return it.value
	}
	return nil
}

// Block returns a resource, a module call, a provider or the like, or nil if the module has none of that name.
func (s *Scope) Block(kind target.Kind, name string) *Block {
	if b, found := s.blocks[declaration{kind, name}]; found {
		return b
	}
	head := s.module.Head(kind, name)
	if head == nil {
		return nil
	}
	b := &Block{scope: s, kind: kind, name: name, head: head}
	if relative, ok := target.NewBlock(target.Address{}, kind, name).Address(); ok {
		b.address = relative.In(s.address)
	}
	if head.Attributes["count"] != nil {
		b.repetition = byCount
	} else if head.Attributes["for_each"] != nil {
		b.repetition = byForEach
	}
	if s.blocks == nil {
		s.blocks = map[declaration]*Block{}
	}
	s.blocks[declaration{kind, name}] = b
	return b
}

// schema stands for the type of a resource or a data source.
func (b *Block) schema() *Value {
	typ, _, _ := strings.Cut(b.name, ".")
	return unknown(fmt.Sprint("schema ", b.kind, " ", typ))
}

func (b *Block) body() *hclsyntax.Body { return b.scope.module.Body(b.kind, b.name) }

// Address selects all instances of the block in its module instance.
func (b *Block) Address() target.Address { return b.address }

// Scope returns the module instance that the block is in.
func (b *Block) Scope() *Scope { return b.scope }

// Keys returns the keys of the instances, if they are known. A block that is not repeated has the zero key.
func (b *Block) Keys() ([]target.Key, bool) {
	b.Expansion()
	return b.keys, !b.open
}

// Lacks reports whether the block provably has no instance with that key.
func (b *Block) Lacks(key target.Key) bool {
	keys, keysKnown := b.Keys()
	_, isIndex := key.AsInt()
	_, isName := key.AsString()
	if isIndex != (b.repetition == byCount) || isName != (b.repetition == byForEach) {
		return true
	}
	_, found := position(keys, key)
	return keysKnown && !found
}

// Filterable reports whether a for expression can leave keys out of the block's
// for_each. That takes a value that the engines are sure to accept.
func (b *Block) Filterable() bool {
	_, keysKnown := b.Keys()
	return keysKnown && b.repetition == byForEach
}

// Expansion evaluates count, for_each or OpenTofu's enabled.
func (b *Block) Expansion() *Result {
	if b.expansion != nil {
		return b.expansion
	}
	expr := b.deciding()
	if expr == nil {
		b.expansion, b.keys = b.scope.always, []target.Key{{}}
		return b.expansion
	}
	b.expansion, b.open = lost(expr.Range()), true // what a cycle finds
	b.expansion = b.scope.Evaluate(expr)
	keys, keysKnown := keysOf(b.repetition, b.expansion.Value)
	b.keys, b.open = keys, !keysKnown
	return b.expansion
}

func (b *Block) deciding() hclsyntax.Expression {
	switch b.repetition {
	case byCount:
		return b.head.Attributes["count"].Expr
	case byForEach:
		return b.head.Attributes["for_each"].Expr
	}
	for _, nested := range slices.Backward(b.head.Blocks) {
		if enabled := nested.Body.Attributes["enabled"]; nested.Type == "lifecycle" && enabled != nil {
			return enabled.Expr
		}
	}
	return nil
}

func keysOf(r repetition, v *Value) ([]target.Key, bool) {
	switch r {
	case once:
		enabled, decided := toBool(v)
		if enabled {
			return []target.Key{{}}, true
		}
		return nil, decided
	case byCount:
		key, valid := toKey(v, true)
		if !valid {
			return nil, false
		}
		count, _ := key.AsInt()
		keys := make([]target.Key, count)
		for i := range keys {
			keys[i] = target.IntKey(i)
		}
		return keys, true
	}
	if v.items != nil { // an empty sequence may have been converted to a set
		return v.items.keys, !v.items.open && (!v.items.sequence || len(v.items.keys) == 0)
	}
	ty := v.constant.Type()
	if !v.isKnown() || v.isNull() || !isMapping(ty) && !ty.IsSetType() {
		return nil, false
	}
	keys := make([]target.Key, 0, v.constant.LengthInt())
	for key := range v.constant.Elements() {
		if key.IsNull() || key.Type() != cty.String {
			return nil, false
		}
		keys = append(keys, target.StringKey(key.AsString()))
	}
	slices.SortFunc(keys, compareNames)
	return keys, true
}

// iterate returns the iteration of an instance. In a repeated block, the zero key stands for any.
func (b *Block) iterate(key target.Key) *iteration {
	v := b.Expansion().Value
	it := &iteration{repetition: b.repetition, reads: v.reads}
	if b.repetition == once {
		return it
	}
	it.key = known(keyValue(key))
	if key.IsZero() {
		it.key = unknown("any key "+b.address.String(), v)
	}
	switch {
	case b.repetition == byCount:
	case key.IsZero() || b.open && v.items == nil:
		it.value = unknown("each value", v, it.key)
		it.reads = it.value.reads
	case v.items != nil:
		e, present := v.items.at(key)
		if !present {
			it.reads = Union(v.reads, v.items.whyAbsent(key))
			break
		}
		it.value, it.anchor = e.value.alsoReading(v.reads), e.anchor
		it.reads = Union(it.value.Reads(), e.anchor)
	case b.Lacks(key):
	case v.constant.Type().IsSetType():
		it.value = v.part(it.key.constant)
	default:
		element, _ := hcl.Index(v.constant, it.key.constant, nil)
		it.value = v.part(element)
	}
	return it
}

// Anchor returns the instances that the engine must have for the block to have that key.
func (b *Block) Anchor(key target.Key) *Reads { return b.iterate(key).anchor }

// Child returns an instance of a module call, or nil if it has none with that key or is
// not installed. For a repeated call, the zero key gives a scope that stands for any instance.
func (b *Block) Child(key target.Key) *Scope {
	if child, found := b.children[key]; found {
		return child
	}
	module := b.scope.module.Child(b.name)
	standsForAny := key.IsZero() && b.repetition != once
	if module == nil || !standsForAny && b.Lacks(key) {
		return nil
	}
	child := &Scope{evaluator: b.scope.evaluator, module: module, address: b.address.WithKey(key), call: b, each: b.iterate(key)}
	child.setting = b.scope.run(child.each, b.body().Range(), b.setting).Value
	child.reads = Union(child.each.reads, b.scope.reads, child.setting.reads)
	if b.children == nil {
		b.children = map[target.Key]*Scope{}
	}
	b.children[key] = child
	return child
}

// setting evaluates the meta-arguments of a module call that concern all that is in it.
func (b *Block) setting(f *frame) *Value {
	values := []*Value{b.scope.setting}
	for _, name := range []string{"version", "providers", "depends_on"} {
		if attribute := b.body().Attributes[name]; attribute != nil {
			values = append(values, text(name), f.argument(attribute))
		}
	}
	if source := b.body().Attributes["source"]; source != nil {
		name, _ := toKey(f.evaluate(source.Expr), false)
		values = append(values, unknown("source "+name.String())) // as a string it would name the module's directory
	}
	if b.open { // known keys are compared one by one
		values = append(values, b.Expansion().Value)
	}
	return unknown("module call", values...)
}
