package instances

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// A proof says: given these inputs and these objects, the engine planned no change. Its key is a hash of all of that:
//
//	the subject · its inputs · the objects and the data that it reads · its own object · the engine · the state's lineage
//
// So a proof is never out of date. It matches or it does not, whoever has applied what since.
// What cannot be put into a key has none, and is planned every time.

// Key names a proof. Without the state, nothing can be learnt from it.
type Key [16]byte

// Verdict is what a plan has found under a key.
type Verdict uint8

// The verdicts. The zero Verdict says that no plan is known.
const (
	Refuted     Verdict = iota + 1 // it has a change, or has drifted
	Unchanged                      // it has no change
	Undrifted                      // it has no change, and a sweep for drift has found none
	Unrefreshed                    // it has no change, but the real object has not been looked at
)

// Facts is what a key takes from outside the configuration and the state.
type Facts struct {
	// Engine is its name and version, and the settings that its providers take from the environment.
	Engine string
	// Data holds what data sources have just given.
	Data map[target.Address]Data
	// HasRead, if set, tells the selectors of which Data has all instances.
	HasRead func(target.Address) bool
}

// Data is the result of a data source, as a plan's JSON has it.
type Data struct{ Values, Sensitive []byte }

// keyVersion changes whenever the same key could come to mean something else.
const keyVersion = "tfclosure proof 2"

// watchesClock lists the resources that plan a change once a date has passed.
var watchesClock = []string{"tls_self_signed_cert", "tls_locally_signed_cert", "time_rotating", "acme_certificate", "vault_pki_secret_backend_cert", "vault_pki_secret_backend_sign"}

// keyer makes keys for one state and one set of facts.
type keyer struct {
	*Model
	Facts
	// changing selects what a plan changes or defers. Its readers have not been planned with the objects in the state.
	changing target.Set

	salt     eval.Sum
	fold     *eval.Fold
	selected eval.Memo[target.Address, eval.Sum] // zero for what has no hash
	results  map[target.Block][]target.Address
	recorded *eval.Scope
}

func (m *Model) newKeyer(facts Facts, changing target.Set) *keyer {
	k := &keyer{Model: m, Facts: facts, changing: changing, results: map[target.Block][]target.Address{}}
	k.salt = hash{}.texts(keyVersion, m.stored.state.Lineage(), facts.Engine).done()
	k.fold = eval.NewFold(func(read eval.Read) (eval.Sum, bool) {
		if read.Presence {
			return eval.Sum{}, true
		}
		return k.sumOf(read.Address)
	})
	for _, address := range slices.SortedFunc(maps.Keys(facts.Data), target.Address.Compare) {
		k.results[address.Block()] = append(k.results[address.Block()], address)
	}
	return k
}

func (k *keyer) keyOf(subject Subject, in inputs, own eval.Sum) (key Key, ok bool) {
	reads, ok := k.fold.Of(in.reads)
	if !ok || in.gaps != 0 || k.stored.state.Lineage() == "" {
		return key, false
	}
	var buffer [512]byte
	h := hash(buffer[:0]).sums(k.salt, in.sum, own).texts(subject.Block.String(), subject.At.String(), strconv.FormatBool(subject.IsText))
	sum := h.sums(reads...).done()
	return Key(sum[:]), true
}

func (k *keyer) keyAt(at site) (Key, bool) {
	subject := at.subject()
	var own eval.Sum
	switch typ, _, _ := strings.Cut(at.block.Name(), "."); {
	case at.block.Kind() == target.Resource:
		var isSound bool
		if own, isSound = k.objectsIn(at.block, subject.At, at.isOpen()); !isSound || slices.Contains(watchesClock, typ) {
			return Key{}, false
		}
	case isRootOutput(at.block):
		own = sha256.Sum256(k.stored.state.Output(at.block.Name()))
	case at.block.Kind() == target.Data:
		return k.keyOfSpared(at, k.fileWrittenBy(at))
	}
	return k.keyOf(subject, k.withPaths(at), own)
}

// keyOfSpared is for a data source that only computes. What it has written is no part of its result.
func (k *keyer) keyOfSpared(at site, written eval.Sum) (Key, bool) {
	if !k.isSpared(at) {
		return Key{}, false
	}
	contents, modes := k.filesOpenedBy(at)
	return k.keyOf(at.subject(), k.withPaths(at), hash{}.sums(contents, modes, written).done())
}

// markOf returns a key that needs no inputs. It is set beside a refutation in a module, so that this is looked into.
func (k *keyer) markOf(instance target.Address) Key {
	own, _ := k.objectsIn(instance.Block(), instance, false)
	sum := hash{}.sums(k.salt, own).texts("refuted", instance.String()).done()
	return Key(sum[:])
}

// objectsIn hashes the state's objects at an instance, or in a selector. It reports false for an instance that is sure to change.
func (k *keyer) objectsIn(block target.Block, address target.Address, isSelector bool) (eval.Sum, bool) {
	objects := k.stored.of(block).objects
	if object := objects[address]; object != nil && !isSelector {
		return object.hash(), object.flaw == ""
	} else if !isSelector {
		return eval.Sum{}, false
	}
	var h hash
	for _, instance := range k.stored.within(address) {
		h = h.texts(instance.String(), objects[instance].flaw).sums(objects[instance].hash())
	}
	return h.done(), true
}

// withPaths returns a site's inputs, with the files whose paths only the state or a data source can tell.
// Those paths hold as long as the objects behind them do, and these are among the reads.
func (k *keyer) withPaths(at site) inputs {
	in := k.inputsAt(at)
	if in.gaps != eval.UnknownPath {
		return in
	}
	if k.recorded == nil {
		k.recorded = k.source.Recording(func(instance target.Address) (cty.Value, bool) {
			if result, isFresh := k.Data[instance]; isFresh {
				return decodeAttributes(result.Values)
			}
			return k.stored.attributesOf(instance)
		})
	}
	in.gaps = 0
	var recorded survey
	recorded.add(scopesOf(k.recorded, at.scope.Address()), at.block, at.key)
	for _, same := range recorded.sites {
		var resolved inputs
		if isOncePerModule(at.block) {
			resolved = k.inputsOfValue(same)
		} else {
			resolved = inputsOfInstance(same, same.inScope().Instance(same.key)).and(inputs{gaps: k.servicesOf(at.block).gaps})
		}
		in = in.and(inputs{sum: resolved.sum, gaps: resolved.gaps})
	}
	return in
}

// sumOf hashes what a selector gives to those who read it.
func (k *keyer) sumOf(selector target.Address) (eval.Sum, bool) {
	sum := k.selected.Get(selector, func() eval.Sum {
		none := k.selected.Set(selector, eval.Sum{}) // what a cycle finds
		if sum, ok := k.hashSelected(selector); ok {
			return sum
		}
		return none
	})
	return sum, sum != eval.Sum{}
}

func (k *keyer) hashSelected(selector target.Address) (eval.Sum, bool) {
	if selector.IsRoot() || k.changing.Overlaps(selector) {
		return eval.Sum{}, false
	}
	h, block := hash{}.texts(selector.String()), selector.Block()
	switch block.Kind() {
	case target.Module:
		for _, address := range k.declaredIn(selector) {
			sum, ok := k.sumOf(address)
			if h = h.sums(sum); !ok {
				return sum, false
			}
		}
	case target.Resource:
		_, isInstance := k.stored.of(block).objects[selector]
		sum, ok := k.objectsIn(block, selector, !isInstance || len(k.stored.of(block).instances) > 1 && selector == selector.Unkeyed())
		return h.sums(sum).done(), ok
	default:
		for _, at := range surveyAt(k.root, selector).sites {
			sum, ok := k.resultAt(at)
			if h = h.sums(sum); !ok {
				return sum, false
			}
		}
	}
	return h.done(), true
}

// resultAt hashes what a data source or an ephemeral resource gives. Of the latter, a plan can depend only on the inputs.
func (k *keyer) resultAt(at site) (eval.Sum, bool) {
	if at.block.Kind() == target.Ephemeral {
		key, ok := k.keyOf(Subject{Block: at.block}, k.withPaths(at), eval.Sum{})
		return hash(key[:]).done(), ok
	}
	if key, isSpared := k.keyOfSpared(at, eval.Sum{}); isSpared {
		return hash(key[:]).done(), true
	}
	address := at.address()
	results := []target.Address{address}
	if at.isOpen() {
		results = slices.DeleteFunc(slices.Clone(k.results[at.block]), func(result target.Address) bool { return !address.Contains(result) })
	}
	var h hash
	for _, result := range results {
		h = h.texts(result.String(), string(k.Data[result].Values), string(k.Data[result].Sensitive))
	}
	return h.done(), k.hasRead(at)
}

func (k *keyer) hasRead(at site) bool {
	address := at.address()
	_, hasResult := k.Data[address]
	return hasResult || at.isOpen() && k.HasRead != nil && k.HasRead(address)
}

// declaredIn splits a selector into one for each declared resource. Only a module needs the index of them all.
func (v *Values) declaredIn(selector target.Address) []target.Address {
	if selector.Kind() == target.Module && v.digests.resources.below == nil {
		var blocks []target.Block
		for node := range v.tree.Graph.Nodes(target.Resource, target.Data) {
			if !node.InCheck {
				blocks = append(blocks, node.Block)
			}
		}
		slices.SortFunc(blocks, target.Block.Compare)
		v.digests.resources = newSliceBlocks(blocks)
	}
	return v.digests.resources.resourcesIn(selector)
}
