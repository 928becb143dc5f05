package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// place is an instance that the configuration has, or stands for all those whose keys are not known.
type place struct {
	block *eval.Block
	key   target.Key
}

func (p place) address() target.Address { return p.block.Address().WithKey(p.key) }

// survey is what the configuration has of a selector.
type survey struct {
	places []place
	// listed holds the blocks whose keys were listed, and lacked the instances that were asked for in vain.
	listed []*eval.Block
	lacked []place
	// open says that some keys are not known.
	open bool
}

func (s survey) addresses() []target.Address {
	addresses := make([]target.Address, len(s.places))
	for i, p := range s.places {
		addresses[i] = p.address()
	}
	return addresses
}

// deciding returns what decides that there are no other places.
func (s survey) deciding() (reads []*eval.Reads) {
	for _, b := range s.listed {
		reads = append(reads, b.Expansion().Value.Reads())
	}
	for _, p := range s.lacked {
		reads = append(reads, p.block.Instance(p.key).Reads)
	}
	return reads
}

// keysOf returns the keys of b that a step selects. If they are not known, the zero key stands for them.
func (s *survey) keysOf(b *eval.Block, wanted target.Key) []target.Key {
	keys, known := b.Keys()
	s.open = s.open || !known
	switch {
	case !wanted.IsZero() && b.Lacks(wanted):
		s.lacked = append(s.lacked, place{b, wanted})
		return nil
	case !wanted.IsZero() || !known:
		return []target.Key{wanted}
	}
	s.listed = append(s.listed, b)
	return keys
}

// scopesOf returns the instances of a module that a selector of modules selects.
func scopesOf(root *eval.Scope, module target.Address) []*eval.Scope {
	return root.Below(module, new(survey).keysOf)
}

// anyInstanceOf returns the scope that stands for every instance of a module, or nil. What is known there is the same in all.
func anyInstanceOf(root *eval.Scope, module target.Address) *eval.Scope {
	anyKey := func(*eval.Block, target.Key) []target.Key { return []target.Key{{}} }
	if scopes := root.Below(module, anyKey); len(scopes) > 0 {
		return scopes[0]
	}
	return nil
}

// surveyOf finds the instances of a block in some instances of its module. The zero key selects all.
func surveyOf(root *eval.Scope, module target.Address, block target.Block, key target.Key) (s survey) {
	for _, scope := range root.Below(module, s.keysOf) {
		b := scope.Block(block.Kind(), block.Name())
		if b == nil {
			continue
		}
		for _, key := range s.keysOf(b, key) {
			s.places = append(s.places, place{b, key})
		}
	}
	return s
}

// surveyAll finds all instances of a resource. Keys that are the same in every instance of its module are worked out once.
func surveyAll(root *eval.Scope, block target.Block) survey {
	var keys []target.Key
	var areCommon bool
	if scope := anyInstanceOf(root, block.Module()); scope != nil {
		keys, areCommon = scope.Block(block.Kind(), block.Name()).Keys()
	}
	if !areCommon {
		return surveyAt(root, addressOf(block))
	}
	var s survey
	for _, scope := range root.Below(block.Module(), s.keysOf) {
		b := scope.Block(block.Kind(), block.Name())
		for _, key := range keys {
			s.places = append(s.places, place{b, key})
		}
	}
	return s
}

// surveyAt is surveyOf for a selector of a resource.
func surveyAt(root *eval.Scope, selector target.Address) survey {
	return surveyOf(root, selector.Parent(), selector.Block(), selector.Last().Key)
}

// uses is what is remembered of an instance. Its arguments would take many times the memory.
type uses struct{ Reads, Needs, Sees *eval.Reads }

func (v *Values) evaluate(p place) eval.Instance {
	instance := p.block.Instance(p.key)
	v.uses.Set(p, uses{instance.Reads, instance.Needs, instance.Sees})
	return instance
}

func (v *Values) usesAt(p place) uses {
	if _, evaluated := v.uses[p]; !evaluated {
		v.evaluate(p)
	}
	return v.uses[p]
}

// leftovers returns the stored instances in a selector that the surveyed places do not stand for.
func (m *Model) leftovers(selector target.Address, s survey) []target.Address {
	if s.open {
		return slices.DeleteFunc(m.stored.within(selector), target.NewSet(s.addresses()...).Contains)
	}
	configured := members(s.addresses())
	return slices.DeleteFunc(m.stored.within(selector), func(a target.Address) bool { return configured[a] })
}

// Instances returns the instances of a resource that a selector selects, in
// the configuration and in the state. Where keys are not known, a selector stands for them.
func (m *Model) Instances(selector target.Address) []target.Address {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.instancesIn(selector)
}

func (m *Model) instancesIn(selector target.Address) []target.Address {
	s := surveyAt(m.root, selector)
	return append(m.leftovers(selector, s), s.addresses()...)
}

// InstancesIn returns the managed instances that selectors select, each with whether the state lacks it.
func (m *Model) InstancesIn(selectors target.Set) map[target.Address]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := map[target.Address]bool{}
	for selector := range selectors.All() {
		if selector.Kind() == target.Module {
			for _, instance := range m.stored.state.Slice(target.NewSet(selector)).Inventory() {
				found[instance] = false
			}
		}
		for _, address := range m.everything().resourcesIn(selector) {
			for _, instance := range m.stored.within(address) {
				found[instance] = false
			}
			for _, at := range sitesAt(m.root, address) {
				if instance := at.address(); !at.isOpen() && !m.stored.has(instance) {
					found[instance] = true
				}
			}
		}
	}
	return found
}

// Merge names a resource in place of its instances, where all of them are given.
func (m *Model) Merge(instances []target.Address) []target.Address {
	m.mu.Lock()
	defer m.mu.Unlock()
	given := target.NewSet(instances...)
	isLeftOut := func(instance target.Address) bool { return !given.Contains(instance) }
	complete := map[target.Address]bool{}
	var merged []target.Address
	for instance := range given.All() {
		resource := instance.WithKey(target.Key{})
		whole, judged := complete[resource]
		if !judged {
			whole = resource == instance || !slices.ContainsFunc(m.instancesIn(resource), isLeftOut)
			complete[resource] = whole
		}
		switch {
		case !whole:
			merged = append(merged, instance)
		case !judged:
			merged = append(merged, resource)
		}
	}
	return merged
}

// MayExist reports whether the configuration or the state may have an instance in a selector of a resource.
func (m *Model) MayExist(selector target.Address) bool {
	mayHave, _ := m.Configures(selector)
	return mayHave || m.StoresOthers(selector, target.Set{})
}

// Configures reports whether the configuration may have an instance in a selector of a resource or a module, and whether that is known.
func (m *Model) Configures(selector target.Address) (mayHave, isKnown bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var s survey
	if selector.Kind() == target.Module {
		mayHave = len(m.root.Below(selector, s.keysOf)) > 0
	} else {
		s = surveyAt(m.root, selector)
		mayHave = len(s.places) > 0
	}
	return mayHave, !s.open
}

// IsLeftover reports whether an instance of the state is sure not to be in the configuration.
// That includes one from before its resource, or a module above it, had keys.
func (m *Model) IsLeftover(instance target.Address) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.leftovers(instance, surveyAt(m.root, instance)), instance)
}

// StoresOthers reports whether the state has an instance in a selector of a resource that is not among these.
func (m *Model) StoresOthers(selector target.Address, these target.Set) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.stored.within(selector), func(instance target.Address) bool { return !these.Contains(instance) })
}
