package instances

// An instance that the engine only looks at stays in the slice, and is neither refreshed nor reserved. With
//
//	locals { ids = { for k in ["a", "b"] : k => aws_db_instance.db[k].id } }
//
// a reader of local.ids["a"] needs db["a"], but the engine computes the whole map, and so looks at db["b"] too.
// This file follows the engine through the slice, to find all that it looks at.

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// layer works out which instances the engine looks at in a slice. The more there
// are, the more module instances it evaluates, so this runs until nothing is added.
type layer struct {
	*Model
	slice   sliceBlocks
	planned target.Set

	present map[target.Address]bool              // selectors of what is planned or looked at
	keys    map[target.Block]map[target.Key]bool // the keys that those give each block
	uncut   map[target.Block]bool                // blocks of which any key may be touched
	entire  map[target.Address]bool              // modules in which nothing is cut

	sees, needs *eval.Search
	needed      []eval.Read
	evaluated   map[*eval.Scope]bool
	services    []service
	// blocks lists the resources and module calls in each module instance that the engine evaluates.
	blocks []blockAt
}

type service struct {
	name  string
	reads *eval.Reads
}

type blockAt struct {
	*eval.Block
	declared target.Block
}

func (m *Model) newLayer(slice sliceBlocks, planned target.Set) *layer {
	l := &layer{
		Model: m, slice: slice, planned: planned, present: map[target.Address]bool{}, keys: map[target.Block]map[target.Key]bool{},
		uncut: map[target.Block]bool{}, entire: map[target.Address]bool{}, evaluated: map[*eval.Scope]bool{},
	}
	l.sees = eval.NewSearch(func(read eval.Read) bool {
		l.touch(read)
		return false
	})
	l.needs = eval.NewSearch(func(read eval.Read) bool {
		l.touch(read)
		l.needed = append(l.needed, read)
		return false
	})
	return l
}

func (l *layer) settle() {
	for selector := range l.planned.All() {
		l.touch(eval.Read{Address: selector})
		for _, address := range l.slice.resourcesIn(selector) {
			for _, at := range surveyAt(l.root, address).sites {
				l.note(l.usesAt(at))
			}
		}
	}
	for before := -1; before != l.size(); {
		before = l.size()
		l.blocks = l.blocks[:0]
		l.visit(l.root)
	}
}

// size grows with all that is added.
func (l *layer) size() int {
	size := len(l.present) + len(l.uncut)
	for _, keys := range l.keys {
		size += len(keys)
	}
	return size
}

func (l *layer) note(instance uses) {
	l.needs.In(instance.Needs)
	l.sees.In(instance.Sees)
	l.sees.In(instance.Reads)
}

func (l *layer) touch(read eval.Read) {
	if !read.Presence {
		if l.present[read.Address] {
			return
		}
		l.present[read.Address] = true
		if read.Address.Kind() == target.Module {
			l.entire[read.Address.Unkeyed()] = true
		}
	}
	for at := read.Address; !at.IsRoot(); at = at.Parent() {
		block, key := at.Block(), at.Last().Key
		if key.IsZero() {
			l.uncut[block] = true
			continue
		}
		if l.keys[block] == nil {
			l.keys[block] = map[target.Key]bool{}
		}
		l.keys[block][key] = true
	}
}

// isCut reports whether the slice leaves keys out of a block's for_each.
func (l *layer) isCut(block target.Block) bool {
	for module := block.Module(); !l.uncut[block] && !l.entire[module]; module = module.Parent() {
		if module.IsRoot() {
			return true
		}
	}
	return false
}

// keysKept returns the keys of the instances that the engine makes of a block. The zero key stands for unknown ones.
func (l *layer) keysKept(b blockAt) []target.Key {
	all, known := b.Keys()
	if known && !l.isCut(b.declared) {
		return all
	}
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(l.keys[b.declared])), b.Lacks)
	slices.SortFunc(kept, compareKeys)
	if !known {
		kept = append(kept, target.Key{})
	}
	return kept
}

func (l *layer) visit(scope *eval.Scope) {
	first := !l.evaluated[scope]
	l.evaluated[scope] = true
	for _, block := range l.slice.byModule[scope.Address().Unkeyed()] {
		switch kind := block.Kind(); {
		case kind == target.Module || isStored(block):
			if b := scope.Block(kind, block.Name()); b != nil {
				l.expand(blockAt{b, block})
			}
		case !first:
		case isNamedValue(block):
			l.evaluateNamed(scope, block)
		case kind == target.Check:
			for _, result := range l.assertionsOf(scope, block) {
				l.note(uses{Needs: result.Needs, Sees: result.Sees, Reads: result.Value.Reads()})
			}
		case kind == target.Ephemeral || isService(block):
			l.evaluateService(scope, block)
		}
	}
}

func (l *layer) evaluateNamed(scope *eval.Scope, block target.Block) {
	result := scope.Named(block.Kind(), block.Name())
	l.note(uses{Needs: result.Needs, Sees: result.Sees})
	if isRootOutput(block) {
		l.sees.In(result.Value.Reads())
	}
}

// evaluateService notes what a provider, an import or the like reads. -target cannot choose among their instances.
func (l *layer) evaluateService(scope *eval.Scope, block target.Block) {
	s := surveyOf(l.root, scope.Address(), block)
	l.services = append(l.services, service{block.String(), l.readsOf(s)})
	for _, at := range s.sites {
		l.note(l.usesAt(at))
	}
	if node, _ := l.tree.Graph.Node(block); block.Kind() == target.Import { // the engines insist that its target is declared
		for at := node.To.In(block.Module()); !at.IsRoot(); at = at.Parent() {
			l.uncut[at.Block()] = true
		}
	}
}

func (l *layer) expand(b blockAt) {
	l.blocks = append(l.blocks, b)
	if !b.Filterable() || l.tree.Declared(b.declared).HasJSON() { // the slice writes no filter in JSON syntax
		l.uncut[b.declared] = true
	}
	expansion := b.Expansion()
	l.note(uses{Needs: expansion.Needs, Sees: expansion.Sees})
	if !l.isCut(b.declared) {
		l.sees.In(expansion.Value.Reads())
	}
	if !l.isCut(b.declared) && b.declared.Kind() != target.Module {
		return
	}
	for _, key := range l.keysKept(b) {
		l.sees.In(b.Anchor(key))
		if b.declared.Kind() != target.Module {
			continue
		}
		if child := b.Child(key); child != nil {
			l.visit(child)
		}
	}
}

// lacking returns the instances that the engine fails without, and that are neither planned nor in the state.
func (l *layer) lacking() []eval.Read {
	return slices.DeleteFunc(slices.Clone(l.needed), func(read eval.Read) bool {
		address := read.Address
		return read.Presence || !isStored(address.Block()) || l.planned.Contains(address) || len(l.stored.within(address)) > 0
	})
}
