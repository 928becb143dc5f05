package eval

import (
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
	repetition repetition
	deciding   hclsyntax.Expression // count, for_each or enabled, if it has one

	// The rest is filled in on demand.
	expansion *Result
	keys      []target.Key
	open      bool
	children  Memo[target.Key, *Scope]
	values    Memo[hcl.Range, *Value] // by the reference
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
	return s.blocks.Get(declaration{kind, name}, func() *Block {
		head := s.module.Head(kind, name)
		if head == nil {
			return nil
		}
		b := &Block{scope: s, kind: kind, name: name}
		b.repetition, b.deciding = repetitionOf(head)
		if relative, ok := target.NewBlock(target.Address{}, kind, name).Address(); ok {
			b.address = relative.In(s.address)
		}
		return b
	})
}

func repetitionOf(head *hclsyntax.Body) (repetition, hclsyntax.Expression) {
	if count := head.Attributes["count"]; count != nil {
		return byCount, count.Expr
	}
	if forEach := head.Attributes["for_each"]; forEach != nil {
		return byForEach, forEach.Expr
	}
	for _, nested := range slices.Backward(head.Blocks) {
		if enabled := nested.Body.Attributes["enabled"]; nested.Type == "lifecycle" && enabled != nil {
			return once, enabled.Expr
		}
	}
	return once, nil
}

// schema stands for the type of a resource or a data source.
func (b *Block) schema() *Value {
	typ, _, _ := strings.Cut(b.name, ".")
	return b.scope.label("schema " + b.kind.String() + " " + typ)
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

// admits reports whether a key may be that of an instance. In a repeated block the zero key stands for any.
func (b *Block) admits(key target.Key) bool {
	return key.IsZero() && b.repetition != once || !b.Lacks(key)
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
	if b.deciding == nil {
		b.expansion, b.keys = b.scope.always, []target.Key{{}}
		return b.expansion
	}
	b.expansion, b.open = lost(b.deciding.Range()), true // what a cycle finds
	b.expansion = b.scope.Evaluate(b.deciding)
	keys, keysKnown := keysOf(b.repetition, b.expansion.Value)
	b.keys, b.open = keys, !keysKnown
	return b.expansion
}

func keysOf(r repetition, v *Value) ([]target.Key, bool) {
	switch r {
	case once:
		enabled, decided := v.Truth()
		if enabled {
			return []target.Key{{}}, true
		}
		return nil, decided
	case byCount:
		count, valid := toIndex(v)
		if !valid {
			return nil, false
		}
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
	it.key = Constant(keyValue(key))
	if key.IsZero() {
		it.key = Unknown("any key "+b.address.String(), v)
	}
	switch {
	case b.repetition == byCount:
	case key.IsZero() || b.open && v.items == nil:
		it.value = Unknown("each value", v, it.key)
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
	return b.children.Get(key, func() *Scope {
		module := b.scope.module.Child(b.name)
		if module == nil || !b.admits(key) {
			return nil
		}
		child := &Scope{evaluator: b.scope.evaluator, module: module, address: b.address.WithKey(key), call: b, each: b.iterate(key)}
		child.setting = b.scope.run(child.each, b.body().Range(), b.setting).Value
		child.reads = Union(child.each.reads, b.scope.reads, child.setting.reads)
		return child
	})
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
		values = append(values, Unknown("source "+name.String())) // as a string it would name the module's directory
	}
	if b.open { // known keys are compared one by one
		values = append(values, b.Expansion().Value)
	}
	return Unknown("module call", values...)
}
