package closure

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/target"
)

// With Request.Values a closure is still grown in blocks, since the engine needs
// their declarations. What is here then picks the instances within those.

// picksInstances reports whether there are instances to pick. Where nothing is repeated, the blocks are the instances.
func (s *Scope) picksInstances() bool {
	if s.model == nil {
		return false
	}
	for block := range s.members {
		if s.model.Repeats(block) {
			return true
		}
	}
	return false
}

// findNeeds works out the read set by instance.
func (b *builder) findNeeds() {
	b.byInstance = b.picksInstances()
	if !b.byInstance {
		return
	}
	blocks := slices.SortedFunc(maps.Keys(b.members), target.Block.Compare)
	request := instances.Request{Blocks: blocks, Selected: slices.Concat(b.writes, b.reads), Barred: b.barred, Shown: slices.Clip(b.edits().Values)}
	for _, block := range blocks {
		switch {
		case !isRootOutput(block):
		case b.request.Changed == nil || b.members[block].cause == Targeted:
			request.Outputs = append(request.Outputs, block.Name())
		default: // under --changed, all that an output reads and that changes is selected already
			request.Shown = append(request.Shown, instances.Subject{Block: block})
		}
	}
	b.needs = map[target.Address]string{}
	for _, need := range b.model.Needs(request) {
		if b.model.MayExist(need.Address) {
			b.needs[need.Address] = need.Detail
		}
	}
}

// neededSelectors returns the read set, with what is written too still in it.
func (b *builder) neededSelectors() []target.Address {
	if !b.byInstance {
		return b.readSelectors()
	}
	return slices.AppendSeq(slices.Clone(b.reads), maps.Keys(b.needs))
}

// whyRead explains a member of the read set.
func (s *Scope) whyRead(address target.Address) Reason {
	if s.model == nil {
		return s.WhyBlock(address.Block())
	}
	selector := s.readSelectorFor(address)
	if found, selected := s.readSeeds[selector]; selected {
		return s.reasonOf(found)
	}
	detail, needed := s.needs[selector]
	if !needed {
		return s.WhyBlock(address.Block())
	}
	node, _ := s.graph.Node(address.Block())
	return Reason{Cause: Dependency, Path: s.pathTo(address.Block()), Range: node.Range, Detail: detail}
}

// readSelectorFor returns the selector by which an address came into the read set.
func (s *Scope) readSelectorFor(address target.Address) target.Address {
	for _, likely := range []target.Address{address, address.WithKey(target.Key{})} {
		_, needed := s.needs[likely]
		_, selected := s.readSeeds[likely]
		if needed || selected {
			return likely
		}
	}
	for selector := range s.read.All() {
		if selector.Contains(address) {
			return selector
		}
	}
	return address
}

// dependentsOf returns what depends on the selectors: by instance if the scope has values, and else by block.
func (s *Scope) dependentsOf(selectors target.Set) []dependent {
	return s.narrowDependents(instances.Sources{Instances: selectors}, s.dependentBlocksOf(selectors))
}

// narrowDependents keeps, of the blocks that depend on the sources, the instances that do.
func (s *Scope) narrowDependents(sources instances.Sources, blocks []dependent) []dependent {
	if s.model == nil {
		return blocks
	}
	repeats := func(found dependent) bool { return s.model.Repeats(found.block) }
	if !slices.ContainsFunc(slices.Collect(sources.Instances.All()), isKeyed) && !slices.ContainsFunc(blocks, repeats) {
		return blocks
	}
	candidates := make([]instances.Candidate, len(blocks))
	for i, found := range blocks {
		isRecorded := found.trail != nil && found.trail.edge.Kind == graph.State
		candidates[i] = instances.Candidate{Block: found.block, Address: found.address, Certain: isRecorded}
	}
	var narrowed []dependent
	for _, found := range s.model.Dependents(sources, candidates) {
		d := blocks[found.Candidate]
		d.address, d.unproven = found.Address, found.Unproven
		narrowed = append(narrowed, d)
	}
	return narrowed
}

// merged names a resource in place of its instances, where the seeds have all of them.
func (s *Scope) merged(seeds []seed) []seed {
	if s.model == nil {
		return seeds
	}
	first := map[target.Address]seed{}
	for _, found := range slices.Backward(seeds) {
		first[found.address.WithKey(target.Key{})] = found
		first[found.address] = found
	}
	var merged []seed
	for _, address := range s.model.Merge(addressesOfSeeds(seeds)) {
		found := first[address]
		found.address = address
		merged = append(merged, found)
	}
	return merged
}

func addressesOfSeeds(seeds []seed) []target.Address {
	addresses := make([]target.Address, len(seeds))
	for i, found := range seeds {
		addresses[i] = found.address
	}
	return addresses
}
