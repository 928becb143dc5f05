package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// site is an instance that the configuration has, or stands for all those whose keys are not known.
// A variable, a local value, an output and a check block have one in each instance of their module.
type site struct {
	block target.Block
	scope *eval.Scope
	key   target.Key
}

// inScope returns the block in the site's module instance. It is not for one that [isOncePerModule].
func (s site) inScope() *eval.Block { return s.scope.Block(s.block.Kind(), s.block.Name()) }

func (s site) instance() target.Address { return s.inScope().Address().WithKey(s.key) }

// address is the instance of what the state keeps, and for any other block that of its module.
func (s site) address() target.Address {
	if isStored(s.block) {
		return s.instance()
	}
	return s.scope.Address()
}

// isOpen reports whether the site stands for instances whose keys are not known.
func (s site) isOpen() bool {
	return s.scope.StandsForAny() || !isOncePerModule(s.block) && !s.knowsKeys()
}

func (s site) knowsKeys() bool {
	_, known := s.inScope().Keys()
	return known
}

// survey is what the configuration has of a selector.
type survey struct {
	sites []site
	// listed holds the blocks whose keys were listed, and lacked the instances that were asked for in vain.
	listed []*eval.Block
	lacked []site
	// open says that some keys are not known.
	open bool
}

func (s survey) addresses() []target.Address {
	addresses := make([]target.Address, len(s.sites))
	for i, at := range s.sites {
		addresses[i] = at.instance()
	}
	return addresses
}

// deciding returns what decides that there are no other sites.
func (s survey) deciding() (reads []*eval.Reads) {
	for _, b := range s.listed {
		reads = append(reads, b.Expansion().Value.Reads())
	}
	for _, at := range s.lacked {
		reads = append(reads, at.inScope().Instance(at.key).Reads)
	}
	return reads
}

// keysOf returns the keys of b that a step selects. If they are not known, the zero key stands for them.
func (s *survey) keysOf(b *eval.Block, wanted target.Key) []target.Key {
	keys, known := b.Keys()
	s.open = s.open || !known
	switch {
	case !wanted.IsZero() && b.Lacks(wanted):
		s.lacked = append(s.lacked, site{b.Address().Block(), b.Scope(), wanted})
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

// add finds the instances of a block in some instances of its module. The zero key selects all.
func (s *survey) add(scopes []*eval.Scope, block target.Block, wanted target.Key) {
	for _, scope := range scopes {
		if isOncePerModule(block) {
			s.sites = append(s.sites, site{block: block, scope: scope})
		} else if b := scope.Block(block.Kind(), block.Name()); b != nil {
			s.addKeys(scope, block, s.keysOf(b, wanted))
		}
	}
}

func (s *survey) addKeys(scope *eval.Scope, block target.Block, keys []target.Key) {
	s.sites = slices.Grow(s.sites, len(keys))
	for _, key := range keys {
		s.sites = append(s.sites, site{block, scope, key})
	}
}

// surveyOf finds all instances of a block in the module instances that a selector selects.
func surveyOf(root *eval.Scope, module target.Address, block target.Block) (s survey) {
	s.add(root.Below(module, s.keysOf), block, target.Key{})
	return s
}

// surveyAll finds all instances of a resource. Keys that are the same in every instance of its module are worked out once.
// So its survey has the sites, and not all that decides them.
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
		s.addKeys(scope, block, keys)
	}
	return s
}

// surveyAt is surveyOf for a selector of a resource.
func surveyAt(root *eval.Scope, selector target.Address) (s survey) {
	s.add(root.Below(selector.Parent(), s.keysOf), selector.Block(), selector.Last().Key)
	return s
}

// uses is what is remembered of an instance. Its arguments would take many times the memory.
type uses struct{ Reads, Needs, Sees *eval.Reads }

func (v *Values) evaluate(at site) eval.Instance {
	instance := at.inScope().Instance(at.key)
	v.uses.Set(at, uses{instance.Reads, instance.Needs, instance.Sees})
	return instance
}

func (v *Values) usesAt(at site) uses {
	if _, evaluated := v.uses[at]; !evaluated {
		v.evaluate(at)
	}
	return v.uses[at]
}

// readsOf returns what the surveyed instances read, and what decides that there are no others.
func (v *Values) readsOf(s survey) *eval.Reads {
	reads := s.deciding()
	for _, at := range s.sites {
		reads = append(reads, v.usesAt(at).Reads)
	}
	return eval.Union(reads...)
}

// leftovers returns the stored instances in a selector that the surveyed sites do not stand for.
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
		for _, address := range m.declaredIn(selector) {
			for _, instance := range m.stored.within(address) {
				found[instance] = false
			}
			for _, at := range surveyAt(m.root, address).sites {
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
	var complete eval.Memo[target.Address, bool]
	var merged []target.Address
	for instance := range given.All() {
		resource := instance.WithKey(target.Key{})
		if complete.Get(resource, func() bool { return resource == instance || !slices.ContainsFunc(m.instancesIn(resource), isLeftOut) }) {
			instance = resource
		}
		merged = append(merged, instance)
	}
	return slices.Compact(merged) // a set has the instances of a resource side by side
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
		mayHave = len(s.sites) > 0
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
