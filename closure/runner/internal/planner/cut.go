package planner

import (
	"bytes"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// slice is all that the engine is given.
type slice struct {
	*configslice.Slice
	scope   *closure.Scope
	layout  *instances.Layout // nil for whole blocks
	state   []byte
	hasData bool      // some block is a data source
	opened  []string  // paths that one may open
	doubts  diag.List // how the blocks could tell the sandbox from the real tree
	// programs warns of those that would run in the mirror, if the engine starts the providers.
	programs diag.List
	// stateTypes are the resource types in state.
	stateTypes []string
	// evaluators are the targets that keep values from being dropped.
	evaluators []target.Address
	anchored   []target.Block // the outputs that one of those keeps
}

func (p Planner) cut(in workspace.Inputs, scope *closure.Scope, layout *instances.Layout, anchored []target.Block) (slice, error) {
	setup, q := p.Setup, p.Request
	request := configslice.Request{Blocks: slices.Collect(scope.Blocks()), Anchored: anchored, WholeLock: q.Save, RealRoot: realRootOf(setup)}
	if p.onlyOutputs != nil {
		request.Blocks = withOutputs(in.Tree.Graph, request.Blocks, p.onlyOutputs)
	}
	sliced := stateOf(in, scope, layout, q.Destroy)
	if layout != nil {
		request.Filters = layout.Filters
	}
	s := slice{scope: scope, layout: layout, anchored: anchored}
	for resource := range sliced.Resources(target.Address{}) {
		s.stateTypes = append(s.stateTypes, resource.Last().Type)
		for object := range sliced.Objects(resource) {
			request.Providers = append(request.Providers, config.ProviderSource(object.Provider().Source))
			break
		}
	}
	request.CreateFirst = inheritingOrder(in.Tree.Graph, request.Blocks, sliced, q.Unsafe)
	read := withoutUnread(request, scope, layout)
	s.doubts, s.programs = configslice.Doubts(in.Tree, read), configslice.Programs(in.Tree, read.Blocks)
	for _, value := range sliceOf(scope).Evaluated {
		request.Evaluated = append(request.Evaluated, value.Block)
	}
	request.Evaluated = slices.Compact(slices.SortedFunc(slices.Values(request.Evaluated), target.Block.Compare))
	for _, value := range request.Evaluated {
		if evaluator := instances.Blocker(configslice.Evaluator(value)); !slices.Contains(s.evaluators, evaluator) {
			s.evaluators = append(s.evaluators, evaluator)
		}
	}
	if len(anchored) > 0 {
		s.evaluators = append(s.evaluators, instances.Blocker(configslice.Anchor()))
	}
	s.hasData = slices.ContainsFunc(request.Blocks, func(b target.Block) bool { return b.Kind() == target.Data })
	s.opened = configslice.OpenedPaths(in.Tree, request.Blocks)
	var text bytes.Buffer
	_, err := sliced.WriteTo(&text)
	if err != nil {
		return s, err
	}
	if s.state = text.Bytes(); q.Destroy {
		if s.state, err = withEmptyResources(s.state, movingModules(in, sliced)); err != nil {
			return s, err
		}
	}
	request.Blocks = slices.Concat(request.Blocks, in.Tree.EncryptionLocals(setup.Getenv(config.EncryptionVariable)))
	s.Slice, err = configslice.Cut(in.Tree, request)
	return s, err
}

// withoutUnread drops the data sources of which the engine reads no instance.
func withoutUnread(request configslice.Request, scope *closure.Scope, layout *instances.Layout) configslice.Request {
	request.Blocks = slices.DeleteFunc(slices.Clone(request.Blocks), func(b target.Block) bool {
		address, _ := b.Address()
		return layout != nil && b.Kind() == target.Data && !scope.Write().Overlaps(address) && !scope.Read().Overlaps(address)
	})
	return request
}

func stateOf(in workspace.Inputs, scope *closure.Scope, layout *instances.Layout, destroy bool) *state.State {
	outputs := slices.Collect(scope.Outputs())
	var sliced *state.State
	if layout != nil {
		sliced = in.State.Slice(layout.Present, outputs...).Filter(layout.Present.Contains)
	} else {
		sliced = in.State.Slice(wholeResources(scope), outputs...)
	}
	// A destroy would take every object whose recorded dependencies name a block that loses an instance,
	// so those that survive lose that record. They are outside the write set, so the real state keeps it.
	if layout != nil && destroy {
		sliced = sliced.Detach(func(instance target.Address) bool { return !scope.Covers(instance) })
	}
	moving := movingData(in.Tree.Graph, sliced, scope)
	if len(moving) == 0 {
		return sliced
	}
	return sliced.Filter(func(instance target.Address) bool { return !moving[instance.WithKey(target.Key{})] })
}

// wholeResources selects every instance of the slice's resources, since an output may read those that are not selected.
func wholeResources(scope *closure.Scope) target.Set {
	var whole []target.Address
	for selector := range scope.Write().Union(scope.Read()).All() {
		whole = append(whole, selector.Unkeyed())
	}
	for block := range scope.Blocks() {
		if address, _ := block.Address(); isStored(block) {
			whole = append(whole, address)
		}
	}
	return target.NewSet(whole...)
}

// inheritingOrder returns the resources that inherit create_before_destroy.
// An unsafe plan only keeps what the state records, and takes on nothing new from outside.
func inheritingOrder(g *graph.Graph, blocks []target.Block, sliced *state.State, unsafe bool) []target.Block {
	var heirs []target.Block
	for _, block := range blocks {
		declaredBy, createsFirst := g.CreateBeforeDestroy(block)
		if !createsFirst || declaredBy == block || block.Kind() != target.Resource {
			continue
		}
		if !unsafe || isOnRecord(sliced, block) {
			heirs = append(heirs, block)
		}
	}
	return heirs
}

func isOnRecord(sliced *state.State, block target.Block) bool {
	recorded, _ := sliced.Graph().Node(block)
	return recorded.CreateBeforeDestroy
}

// movingData returns the data sources outside the write set that have gained or
// lost count. The engines take that for a move, and refuse it under -target.
// They are read afresh anyway, so the slice does without them.
func movingData(g *graph.Graph, sliced *state.State, scope *closure.Scope) map[target.Address]bool {
	moving := map[target.Address]bool{}
	for resource := range sliced.Resources(target.Address{}) {
		node, declared := g.Node(resource.Block())
		if resource.Kind() != target.Data || !declared || scope.Covers(resource) {
			continue
		}
		for object := range sliced.Objects(resource) {
			if _, counted := object.ID().Address.Last().Key.AsInt(); counted != (node.Repetition == graph.Count) {
				moving[resource] = true
			}
		}
	}
	return moving
}
