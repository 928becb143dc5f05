package instances

import (
	"crypto/sha256"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// stored indexes a state, block by block as it is asked.
type stored struct {
	state  *state.State
	blocks eval.Memo[target.Block, *storedBlock]
}

type storedBlock struct {
	instances []target.Address
	byStep    map[target.Step][]target.Address // by each step that has a key
	objects   map[target.Address]*storedObject
}

type storedObject struct {
	json     []byte
	provider string // the source address, which state replace-provider changes
	// flaw says why the next plan changes it, whatever the configuration is.
	flaw string
	sum  eval.Sum
}

func (o *storedObject) hash() eval.Sum {
	if o.sum == (eval.Sum{}) {
		o.sum = hash{}.sums(sha256.Sum256(o.json)).texts(o.provider).done()
	}
	return o.sum
}

func (s *stored) of(block target.Block) *storedBlock {
	if indexed := s.blocks[block]; indexed != nil {
		return indexed
	}
	indexed := &storedBlock{objects: map[target.Address]*storedObject{}}
	for object := range s.state.Objects(addressOf(block)) {
		id := object.ID()
		known, listed := indexed.objects[id.Address]
		if !listed {
			known = &storedObject{provider: object.Provider().Source}
			indexed.instances, indexed.objects[id.Address] = append(indexed.instances, id.Address), known
		}
		if id.Deposed != "" {
			known.flaw = "it has a deposed object"
		} else if known.json = object.JSON(); object.Tainted() {
			known.flaw = "it is tainted"
		}
	}
	return s.blocks.Set(block, indexed)
}

func (s *stored) has(instance target.Address) bool {
	_, found := s.of(instance.Block()).objects[instance]
	return found
}

// within returns the stored instances that a selector of one block contains.
func (s *stored) within(selector target.Address) []target.Address {
	indexed := s.of(selector.Block())
	if selector == selector.Unkeyed() {
		return slices.Clone(indexed.instances)
	}
	fewest := indexed.instances
	for step := range selector.Steps() {
		if candidates := indexed.withStep(step); !step.Key.IsZero() && len(candidates) < len(fewest) {
			fewest = candidates
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(a target.Address) bool { return !selector.Contains(a) })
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
	object := s.of(instance.Block()).objects[instance]
	if object == nil {
		return cty.NilVal, false
	}
	in := jsonscan.New(object.json)
	for key := range in.Object() {
		if string(key) == "attributes" {
			return decodeAttributes(in.Skip())
		}
	}
	return cty.NilVal, false
}

func decodeAttributes(raw []byte) (cty.Value, bool) {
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
