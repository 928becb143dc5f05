package closure

import (
	"cmp"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/target"
)

// edits returns what the evidence of the request's values does not settle. Without any, it is empty.
func (s *Scope) edits() *instances.Edits {
	if s.model == nil || s.request.Changed == nil {
		return &instances.Edits{}
	}
	return cmp.Or(s.model.Edits(), &instances.Edits{})
}

// listedChanges returns the request's changed blocks that no comparison accounts for. Each counts in all its instances.
func (b *builder) listedChanges() (resources []instances.Edit, sources []target.Block) {
	for _, block := range b.request.Changed.Blocks {
		node, declared := b.graph.Node(block)
		switch {
		case !declared || node.InCheck || b.edits().Accounts(block):
		case isStored(block):
			resources = append(resources, instances.Edit{Address: addressOf(block)})
		case isRootOutput(block):
			b.addBlock(block, Changed, nil)
		default:
			sources = append(sources, block)
		}
	}
	return resources, sources
}

func (s *Scope) mayHaveInstances(selector target.Address) bool {
	return s.model == nil || s.model.MayExist(selector)
}

func seedsOf(edits []instances.Edit, cause Cause) []seed {
	seeds := make([]seed, len(edits))
	for i, edit := range edits {
		seeds[i] = seed{address: edit.Address, cause: cause, detail: edit.Detail}
	}
	return seeds
}

// selectChanged selects all that could have a change in the full plan, drift aside.
func (b *builder) selectChanged() {
	edits, pending := b.edits(), b.pending()
	listed, uncompared := b.listedChanges()
	isOthers := func(found seed) bool {
		return edits.LeavesAlone(instances.Subject{Block: found.address.Block(), At: found.address})
	}
	edited, differing := seedsOf(slices.Concat(edits.Edited, listed), Changed), seedsOf(edits.Differing, Pending)
	unsettled := slices.DeleteFunc(seedsOf(pending.Unsettled, Pending), isOthers)
	leftBehind := slices.DeleteFunc(b.leftBehind(), isOthers)
	// A plan can show changes that nothing here explains, in what is unchecked or has drifted.
	sources := slices.AppendSeq(addressesOfSeeds(slices.Concat(edited, differing, unsettled, leftBehind)), b.learned.mutated.All())

	edited = slices.DeleteFunc(edited, func(found seed) bool { return !b.mayHaveInstances(found.address) })
	b.addWrite(slices.Concat(b.merged(slices.Concat(edited, unsettled)), leftBehind)...)
	for _, output := range edits.Outputs {
		if edits.EditedOutputs[output] {
			b.addBlock(output, Changed, nil)
		}
	}
	mayChange := slices.Concat(differing, b.followChanges(target.NewSet(sources...), uncompared))
	for _, address := range pending.Missing {
		if missing := (seed{address: address, cause: Pending, detail: instances.Missing}); !isOthers(missing) {
			mayChange = append(mayChange, missing)
		}
	}
	b.selectOutputs(pending.Outputs)
	b.selectInCase(slices.Concat(mayChange, seedsOf(edits.Unchecked, Unchecked), b.loadUnchecked()))
}

// followChanges returns the instances that depend on the sources, and takes in the outputs and other values that do.
func (b *builder) followChanges(sources target.Set, uncompared []target.Block) (dependents []seed) {
	from := instances.Sources{Instances: sources, Deferral: true}
	candidates := b.candidatesFor(from)
	whole := slices.DeleteFunc(b.downstreamOf(uncompared, target.Set{}), func(found dependent) bool {
		return isStored(found.block) && !b.mayHaveInstances(found.address)
	})
	for _, found := range slices.Concat(b.narrowDependents(from, candidates), whole) {
		if isRootOutput(found.block) {
			b.addBlock(found.block, Dependent, found.trail)
		} else if isStored(found.block) {
			dependents = append(dependents, seed{address: found.address, cause: Dependent, trail: found.trail})
		}
	}
	// A value that nothing reads can still fail on what is about to change.
	for _, found := range candidates {
		isValue := slices.Contains([]target.Kind{target.Local, target.Variable, target.Output, target.Ephemeral}, found.block.Kind())
		if isValue && !isRootOutput(found.block) && b.model != nil && b.isUnread(found.block) {
			b.addBlock(found.block, Dependent, found.trail)
			b.evaluated = append(b.evaluated, instances.Subject{Block: found.block})
		}
	}
	return dependents
}

func (b *builder) isUnread(block target.Block) bool {
	for e := range b.graph.Dependents(block) {
		if e.From.Kind() != target.ModuleContents {
			return false
		}
	}
	return true
}

// selectOutputs selects the root outputs that are unchecked, that the state lacks, or that only the state has.
func (b *builder) selectOutputs(missing []string) {
	edits := b.edits()
	outputOf := func(name string) instances.Subject {
		return instances.Subject{Block: target.NewBlock(target.Address{}, target.Output, name)}
	}
	for _, name := range missing {
		if output := outputOf(name); !edits.LeavesAlone(output) {
			b.addBlock(output.Block, Pending, nil)
		}
	}
	for _, output := range edits.Outputs {
		b.addBlock(output, Unchecked, nil)
	}
	for name := range b.request.State.Outputs() {
		if output := outputOf(name); !b.declares(output.Block) && !edits.LeavesAlone(output) {
			b.outputs = append(b.outputs, name)
		}
	}
}

// loadUnchecked adds the declarations and the values in which the engine may find an error. It returns what an import needs planned for that.
func (b *builder) loadUnchecked() (imported []seed) {
	edits := b.edits()
	for _, value := range edits.Values {
		b.addBlock(value.Block, Unchecked, nil)
	}
	b.evaluated = append(b.evaluated, edits.Values...)
	b.addChainsOf(edits.Texts)
	for _, block := range edits.Texts {
		node, _ := b.graph.Node(block)
		if block.Kind() == target.Import {
			imported = append(imported, seed{address: node.To.In(block.Module()), cause: Unchecked})
		}
		if block.Kind() == target.Check {
			b.addCheck(block, Unchecked)
		}
		for _, end := range []target.Address{node.From, node.To} {
			if named := end.In(block.Module()).Block(); !end.IsRoot() && b.declares(named) {
				b.addBlock(named, Unchecked, nil)
			}
		}
		b.addBlock(block, Unchecked, nil)
	}
	return imported
}

// selectInCase plans what may turn out not to change. Once a plan has shown that it does not, it is only read.
func (b *builder) selectInCase(seeds []seed) {
	b.mayChange = target.NewSet(addressesOfSeeds(seeds)...)
	written := b.writeSet()
	var changing, unchanged []seed
	for _, found := range seeds {
		switch {
		case written.Contains(found.address):
		case b.learned.planned && !b.learned.mutated.Overlaps(found.address):
			unchanged = append(unchanged, found)
		default:
			changing = append(changing, found)
		}
	}
	b.addWrite(b.merged(changing)...)
	for _, found := range b.merged(unchanged) {
		b.addRead(found)
	}
}

// selectPiece selects a piece of a sweep. What it reads is in the slice as the state has it, and is not planned.
func (b *builder) selectPiece() {
	b.addWrite(seedsOf(b.edits().Unchecked, Unchecked)...)
	b.loadUnchecked()
	b.followDependencies()
	b.addMentions()
	b.byInstance = true
}

// candidatesFor returns the blocks that may depend on the sources, within their module instances if that is sure to be enough.
func (b *builder) candidatesFor(sources instances.Sources) []dependent {
	everywhere := b.downstreamOf(nil, sources.Instances)
	mayWaitForAnother := func(found dependent) bool { return found.block.Kind() == target.Data }
	isOrphan := func(selector target.Address) bool { return !b.declares(selector.Block()) }
	if slices.ContainsFunc(everywhere, mayWaitForAnother) || slices.ContainsFunc(slices.Collect(sources.Instances.All()), isOrphan) {
		return everywhere
	}
	return b.dependentBlocksOf(sources.Instances)
}

// downstreamOf returns the blocks that depend on the blocks or the selectors, in any module instance. A source can be among them.
func (b *builder) downstreamOf(blocks []target.Block, selectors target.Set) []dependent {
	var queue []dependent
	for _, block := range blocks {
		queue = append(queue, dependent{block: block})
	}
	started := map[target.Address]bool{}
	for selector := range selectors.All() {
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
			queue = append(queue, dependent{block: e.From, address: addressOf(e.From), trail: &trail{e, queue[i].trail}})
		}
	}
	return queue[starts:]
}
