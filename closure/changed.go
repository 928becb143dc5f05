package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/target"
)

// edits returns what the comparison behind the request's values has found. Each listed block that
// this does not account for is added whole: a resource as an edit, and any other as a source.
func (b *builder) edits() (edits instances.Edits, sources []target.Block) {
	if b.model != nil && b.model.Edits() != nil {
		edits = *b.model.Edits()
	}
	edits.Instances, edits.Blocks = slices.Clip(edits.Instances), slices.Clip(edits.Blocks)
	compared := map[target.Block]bool{}
	for _, block := range edits.Compared {
		compared[block] = true
	}
	for _, block := range b.request.Changed.Blocks {
		node, declared := b.graph.Node(block)
		switch address, _ := block.Address(); {
		case !declared || node.InCheck || compared[block]:
		case isStored(block):
			edits.Instances = append(edits.Instances, instances.Edit{Address: address})
		case isRootOutput(block):
			edits.Blocks = append(edits.Blocks, block)
		default:
			sources = append(sources, block)
		}
	}
	return edits, sources
}

func (s *Scope) mayHaveInstances(selector target.Address) bool {
	return s.model == nil || s.model.MayExist(selector)
}

// selectChanged selects all that could have a change in the full plan, drift aside.
func (b *builder) selectChanged() {
	edits, uncompared := b.edits()
	pending := b.pending()
	var sources []target.Address
	var certain []seed
	for _, edit := range edits.Instances {
		sources = append(sources, edit.Address)
		if isStored(edit.Address.Block()) && b.mayHaveInstances(edit.Address) {
			certain = append(certain, seed{address: edit.Address, cause: Changed, detail: edit.Detail})
		}
	}
	for _, address := range pending.Unsettled {
		sources = append(sources, address)
		certain = append(certain, seed{address: address, cause: Pending})
	}
	for _, found := range b.merged(certain) {
		b.addWrite(found)
	}
	b.selectLeftBehind(func(address target.Address, cause Cause) {
		sources = append(sources, address)
		b.addWrite(seed{address: address, cause: cause})
	})
	// A plan can show changes that no edit explains, in what is missing or has drifted.
	sources = slices.AppendSeq(sources, b.learned.mutated.All())

	var services []target.Block
	for _, block := range edits.Blocks {
		if isRootOutput(block) {
			b.addBlock(block, Changed, nil)
		} else {
			services = append(services, block)
		}
	}
	var mayChange []seed
	from := instances.Sources{Instances: target.NewSet(sources...), Services: services, Deferral: true}
	whole := slices.DeleteFunc(b.downstreamOf(instances.Sources{Services: uncompared}), func(found dependent) bool {
		return isStored(found.block) && !b.mayHaveInstances(found.address)
	})
	for _, found := range slices.Concat(b.narrowDependents(from, b.candidatesFor(from)), whole) {
		if isRootOutput(found.block) {
			b.addBlock(found.block, Dependent, found.trail)
		} else if isStored(found.block) {
			mayChange = append(mayChange, seed{address: found.address, cause: Dependent, trail: found.trail})
		}
	}
	for _, address := range pending.Missing {
		mayChange = append(mayChange, seed{address: address, cause: Pending})
	}
	for _, name := range pending.Outputs {
		b.addBlock(target.NewBlock(target.Address{}, target.Output, name), Pending, nil)
	}
	b.selectInCase(b.merged(mayChange))
}

// selectInCase plans what may turn out not to change. Once a plan has shown that it does not, it is only read.
func (b *builder) selectInCase(seeds []seed) {
	b.mayChange = target.NewSet(addressesOfSeeds(seeds)...)
	written := b.writeSet()
	for _, found := range seeds {
		switch {
		case written.Contains(found.address):
		case b.learned.planned && !b.learned.mutated.Overlaps(found.address):
			b.addRead(found)
		default:
			b.addWrite(found)
		}
	}
}

// candidatesFor returns the blocks that may depend on the sources, within their module instances if that is sure to be enough.
func (b *builder) candidatesFor(sources instances.Sources) []dependent {
	everywhere := b.downstreamOf(sources)
	mayWaitForAnother := func(found dependent) bool { return found.block.Kind() == target.Data }
	isOrphan := func(selector target.Address) bool { return !b.declares(selector.Block()) }
	if len(sources.Services) > 0 || slices.ContainsFunc(everywhere, mayWaitForAnother) || slices.ContainsFunc(slices.Collect(sources.Instances.All()), isOrphan) {
		return everywhere
	}
	return b.dependentBlocksOf(sources.Instances)
}

// downstreamOf returns the blocks that depend on the sources in any module instance. A source can be among them.
func (b *builder) downstreamOf(sources instances.Sources) []dependent {
	var queue []dependent
	for _, service := range sources.Services {
		queue = append(queue, dependent{block: service})
	}
	started := map[target.Address]bool{}
	for selector := range sources.Instances.All() {
		if started[selector.Unkeyed()] {
			continue
		}
		started[selector.Unkeyed()] = true
		for _, block := range b.blocksIn(selector) {
			queue = append(queue, dependent{block: block})
		}
		if e, ok := b.containment(selector.Block()); ok {
			queue = append(queue, dependent{block: e.From, trail: &trail{edge: e}})
		}
	}
	starts := len(queue)
	seen := map[target.Block]bool{}
	for i := 0; i < len(queue); i++ {
		for e := range b.graph.Dependents(queue[i].block) {
			node, _ := b.graph.Node(e.From)
			if seen[e.From] || node.InCheck || e.From.Kind() == target.Check || e.Kind == graph.Trigger {
				continue
			}
			seen[e.From] = true
			address, _ := e.From.Address()
			queue = append(queue, dependent{block: e.From, address: address, trail: &trail{e, queue[i].trail}})
		}
	}
	return queue[starts:]
}
