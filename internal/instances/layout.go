package instances

// The engine plans all that it is given, so the slice must give it no more than the write and read sets. To plan db["a"] of
//
//	resource "aws_db_instance" "db" { for_each = local.tenants }
//
// the slice filters the for_each down to "a", and cuts the other instances from the state. With count, a filter would
// renumber them. The block is then only partly planned, and the engine is given -target=aws_db_instance.db[0].

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/target"
)

// Layout says how the engine is made to plan the planned instances, and no others.
type Layout struct {
	// Present selects what goes into the sliced state.
	Present target.Set
	// Filters holds the for_each arguments that lose keys.
	Filters map[target.Block]slice.Filter
	// PartlyPlanned lists the resources of which the slice has instances that are not planned.
	// If there are any, the engine needs Targets.
	PartlyPlanned []target.Block
	// Targets names the planned instances as the engines read addresses. It is nil if
	// some lie in module instances whose keys only a plan can tell.
	Targets []target.Address
	// LacksReads says that Present leaves out managed instances that are read, which only a destroy can do without.
	LacksReads bool
}

// lay returns the layout for the declared blocks of a slice and the instances that it plans.
// The modules are instances that stay, even if nothing in them is planned.
func (m *Model) lay(blocks []target.Block, planned target.Set, modules []target.Address) Layout {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.newLayer(newSliceBlocks(blocks), planned)
	for _, module := range modules {
		l.touch(eval.Read{Address: module, Presence: true})
	}
	l.settle()
	var present []target.Address
	for selector := range l.present {
		if planned.Contains(selector) {
			present = append(present, selector)
		} else { // a module may have resources that the slice lacks
			present = append(present, l.slice.resourcesIn(selector)...)
		}
	}
	layout := Layout{Present: target.NewSet(present...), Filters: l.filters()}
	layout.PartlyPlanned = l.partlyPlanned(layout.Present)
	layout.Targets = l.targets()
	return layout
}

func (l *layer) filters() map[target.Block]slice.Filter {
	byBlock := map[target.Block][]blockAt{}
	for _, b := range l.blocks {
		if l.isCut(b.declared) {
			byBlock[b.declared] = append(byBlock[b.declared], b)
		}
	}
	filters := map[target.Block]slice.Filter{}
	for block, instances := range byBlock {
		kept, losesKeys := map[string]int{}, false
		form := formOf(instances[0])
		for _, b := range instances {
			all, _ := b.Keys()
			keys := l.keysKept(b)
			for _, key := range keys {
				name, _ := key.AsString()
				kept[name]++
			}
			if losesKeys = losesKeys || len(keys) < len(all); formOf(b) != form {
				form = slice.AnyForm
			}
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(kept)), func(n int) bool { return n < len(instances) }) {
			form = slice.AnyForm
		}
		if losesKeys {
			filters[block] = slice.Filter{Keys: slices.Sorted(maps.Keys(kept)), Form: form}
		}
	}
	return filters
}

func formOf(b blockAt) slice.Form {
	if value, _ := b.Expansion().Value.Known(); value.Type().IsSetType() {
		return slice.SetForm
	}
	return slice.MapForm
}

// plansAll reports whether every instance that the engine makes of a resource is planned.
func (l *layer) plansAll(b blockAt) bool {
	if l.planned.Contains(b.Address()) {
		return true
	}
	// Instances that the engine only looks at may give a count or for_each that is not the real one.
	_, known := b.Keys()
	if !known || !l.isCut(b.declared) && b.Expansion().Value.Reads() != nil {
		return false
	}
	isLeftOut := func(key target.Key) bool { return !l.planned.Contains(b.Address().WithKey(key)) }
	return !slices.ContainsFunc(l.keysKept(b), isLeftOut)
}

func (l *layer) partlyPlanned(present target.Set) []target.Block {
	partlyPlanned := map[target.Block]bool{}
	for _, b := range l.blocks {
		if isStored(b.declared) && !partlyPlanned[b.declared] && !l.plansAll(b) {
			partlyPlanned[b.declared] = true
		}
	}
	for selector := range present.All() {
		if l.planned.Contains(selector) || !isStored(selector.Block()) {
			continue
		}
		isSeen := func(instance target.Address) bool { return !l.planned.Contains(instance) }
		if slices.ContainsFunc(l.stored.within(selector), isSeen) {
			partlyPlanned[selector.Block()] = true
		}
	}
	return slices.SortedFunc(maps.Keys(partlyPlanned), target.Block.Compare)
}

// targets spells the planned selectors out. To the engines, a module step without a key is only the instance without one.
func (l *layer) targets() []target.Address {
	named := map[target.Address]bool{}
	for selector := range l.planned.All() {
		named[selector] = true
		if !l.skipsAKey(selector) {
			continue
		}
		for _, address := range l.slice.resourcesIn(selector) {
			for _, at := range surveyAt(l.root, address).sites {
				if l.skipsAKey(at.instance()) {
					return nil
				}
				named[at.inScope().Address().WithKey(address.Last().Key)] = true
			}
		}
	}
	// The state may have instances in modules that are gone, or that are no longer repeated.
	open := slices.DeleteFunc(slices.Collect(l.planned.All()), func(selector target.Address) bool { return len(callsWithoutKey(selector)) == 0 })
	renamedIn := map[target.Address][]target.Address{} // the module instances in which an orphan may be on its way to another block
	for _, selector := range open {
		for resource := range l.stored.state.Resources(selector) {
			address, _ := resource.Intersect(selector)
			named[address] = true
			if module := resource.Parent(); l.tree.Declared(resource.Block()) == nil {
				renamedIn[module.Unkeyed()] = append(renamedIn[module.Unkeyed()], module)
			}
		}
	}
	for _, selector := range open {
		for _, module := range renamedIn[selector.Parent().Unkeyed()] {
			if address, overlaps := selector.Intersect(module); overlaps {
				named[address] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(named), target.Address.Compare)
}

// skipsAKey reports whether a selector gives no key for a repeated module above its last step.
func (l *layer) skipsAKey(selector target.Address) bool {
	return slices.ContainsFunc(callsWithoutKey(selector), func(call target.Block) bool { return l.repetitionOf(call) != graph.Single })
}

// callsWithoutKey returns the module calls above a selector's last step for which it gives no key.
func callsWithoutKey(selector target.Address) (calls []target.Block) {
	for module := selector.Parent(); !module.IsRoot(); module = module.Parent() {
		if module.Last().Key.IsZero() {
			calls = append(calls, module.Block())
		}
	}
	return calls
}

// Blocker returns a target that matches no instance of a resource. The engines plan all of a
// resource that their targets depend on, unless some target names that resource itself.
func Blocker(resource target.Block) target.Address {
	return addressOf(resource).WithKey(target.StringKey("tfclosure: no instance"))
}
