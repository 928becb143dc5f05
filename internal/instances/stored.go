package instances

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// State is what a model asks of a state; see package stateview. It must be comparable.
type State interface {
	Instances(selector target.Address) iter.Seq2[target.Address, bool]
	Resources(selector target.Address) iter.Seq[target.Address]
	Outputs() iter.Seq[string]
	Attributes(resource target.Address) map[target.Address]json.RawMessage
}

// stored indexes a state, block by block as it is asked.
type stored struct {
	state      State
	blocks     map[target.Block]*storedBlock
	attributes map[target.Address]json.RawMessage
	decoded    map[target.Address]bool // the resources whose instances are in attributes
}

type storedBlock struct {
	instances []target.Address
	byStep    map[target.Step][]target.Address // by each step that has a key
	settled   map[target.Address]bool          // false for one that is tainted or has a deposed object
}

func newStored(st State) *stored {
	return &stored{
		state: st, blocks: map[target.Block]*storedBlock{},
		attributes: map[target.Address]json.RawMessage{}, decoded: map[target.Address]bool{},
	}
}

func (s *stored) of(block target.Block) *storedBlock {
	if indexed := s.blocks[block]; indexed != nil {
		return indexed
	}
	indexed := &storedBlock{settled: map[target.Address]bool{}}
	for instance, sound := range s.state.Instances(addressOf(block)) {
		settled, listed := indexed.settled[instance]
		if !listed {
			indexed.instances = append(indexed.instances, instance)
		}
		indexed.settled[instance] = (settled || !listed) && sound
	}
	s.blocks[block] = indexed
	return indexed
}

func (s *stored) has(instance target.Address) bool {
	_, found := s.of(instance.Block()).settled[instance]
	return found
}

// within returns the stored instances that a selector of one block contains.
func (s *stored) within(selector target.Address) []target.Address {
	found := slices.Clone(s.candidates(selector))
	if selector == selector.Unkeyed() {
		return found
	}
	return slices.DeleteFunc(found, func(a target.Address) bool { return !selector.Contains(a) })
}

// candidates returns the fewest stored instances that the index can tell to hold all in a selector. The caller must not change them.
func (s *stored) candidates(selector target.Address) []target.Address {
	indexed := s.of(selector.Block())
	fewest := indexed.instances
	for step := range selector.Steps() {
		if step.Key.IsZero() {
			continue
		}
		if candidates := indexed.withStep(step); len(candidates) < len(fewest) {
			fewest = candidates
		}
	}
	return fewest
}

func (b *storedBlock) withStep(step target.Step) []target.Address {
	if b.byStep != nil {
		return b.byStep[step]
	}
	b.byStep = map[target.Step][]target.Address{}
	for _, instance := range b.instances {
		for at := range instance.Steps() {
			listed := b.byStep[at]
			isListed := len(listed) > 0 && listed[len(listed)-1] == instance // nested calls can have one name
			if !at.Key.IsZero() && !isListed {
				b.byStep[at] = append(listed, instance)
			}
		}
	}
	return b.byStep[step]
}

// attributesOf returns what the state records of an instance.
func (s *stored) attributesOf(instance target.Address) (cty.Value, bool) {
	resource := instance.WithKey(target.Key{})
	if !s.decoded[resource] {
		s.decoded[resource] = true
		maps.Copy(s.attributes, s.state.Attributes(resource))
	}
	raw, found := s.attributes[instance]
	if !found {
		return cty.NilVal, false
	}
	decoded, ok := eval.DecodeJSON(raw)
	if !ok || decoded.IsNull() || !decoded.Type().IsObjectType() {
		return cty.NilVal, false
	}
	attributes := decoded.AsValueMap()
	for name, v := range attributes {
		// An attribute that can have any type is recorded together with its type.
		ty := v.Type()
		if ty.IsObjectType() && len(ty.AttributeTypes()) == 2 && ty.HasAttribute("type") && ty.HasAttribute("value") {
			attributes[name] = v.GetAttr("value")
		}
	}
	return cty.ObjectVal(attributes), true
}
