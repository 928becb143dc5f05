// Package instances answers questions about single instances, where the graph knows only blocks.
//
// A closure is first worked out in blocks, and that decides which declarations
// the slice has. Within those, three sets of instances are told apart:
//
//   - The planned instances are the write set and the read set: the selected ones, and all that
//     their values read. An apply reserves them. See [Model.Needs].
//   - The engine evaluates every local value, argument and output of the slice in full, and so may
//     look at more. Those are in the sliced state as they are now, and -target keeps them from being planned.
//   - All others are cut from the state and, where the block has for_each, from the configuration. See [Layout].
//
// [Model.Edits] finds what is neither proven nor vouched for, and [Model.Unproven] the conditions that the engine must check.
//
// The evaluator makes whatever it cannot work out read whole blocks, so every answer here errs towards more.
package instances

import (
	"fmt"
	"io/fs"
	"sync"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Values is a configuration with its inputs, and perhaps with evidence of what has been applied. It is safe for concurrent use.
type Values struct {
	*evaluation
	evidence *Evidence
	last     *Model
	// TakesChecks is set by [Values.ForChecks].
	TakesChecks bool
}

// evaluation is what has been worked out of one tree.
type evaluation struct {
	tree   *config.Tree
	given  values.Given
	source *values.Source
	files  *namedFiles

	mu   sync.Mutex // the evaluator remembers what it has worked out, and so do we
	root *eval.Scope
	uses eval.Memo[site, uses]
	// revealing knows sensitive values, and serves only to tell whether a condition is true.
	revealing *eval.Scope

	waits   eval.Memo[target.Block, []target.Block]
	digests digests
	indexed *stored // the last state
}

// Of returns the values of a tree. It evaluates nothing yet.
func Of(tree *config.Tree, given values.Given) *Values {
	return newValues(tree, given, values.Of(tree, given))
}

// Reading returns a model with the same edits, which evaluates afresh on other files.
func (m *Model) Reading(fsys fs.FS) *Model {
	source := values.Of(m.tree, m.given)
	source.Inputs.FS = fsys
	fresh := newValues(m.tree, m.given, source).With(m.stored.state)
	fresh.edits = m.Edits()
	return fresh
}

// newValues takes in the lock file, and the files that arguments name.
func newValues(tree *config.Tree, given values.Given, source *values.Source) *Values {
	locked, files := lockedProviders(tree), &namedFiles{inputs: source.Inputs}
	source.Inputs.Named = files.named
	source.Inputs.ProviderVersions = fmt.Sprint(locked)
	v := bareValues(tree, given, source)
	v.digests.locked, v.files = locked, files
	return v
}

func bareValues(tree *config.Tree, given values.Given, source *values.Source) *Values {
	return &Values{evaluation: &evaluation{tree: tree, given: given, source: source, root: source.Root()}}
}

// Graph returns the graph of the configuration.
func (v *Values) Graph() *graph.Graph { return v.tree.Graph }

// Given returns the same values with evidence, by which their models have [Model.Edits].
func (v *Values) Given(evidence Evidence) *Values {
	return &Values{evaluation: v.evaluation, evidence: &evidence}
}

// Model is a configuration's values and a state. It is safe for concurrent use.
type Model struct {
	*Values
	stored  *stored
	pending *Pending
	edits   *Edits
}

// With returns the model for a state. It keeps the last one, which has indexed that state.
func (v *Values) With(st *state.State) *Model {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.indexed == nil || v.indexed.state != st {
		v.indexed = &stored{state: st}
	}
	if v.last == nil || v.last.stored.state != st {
		v.last = &Model{Values: v, stored: v.indexed}
	}
	return v.last
}

// Repeats reports whether a block, or a module call above it, has count or for_each.
func (v *Values) Repeats(block target.Block) bool {
	return v.repetitionOf(block) != graph.Single || !v.outermostRepeated(block).IsRoot()
}

// outermostRepeated returns the first call on the way to a block that has count or for_each, or else the root.
func (v *Values) outermostRepeated(block target.Block) (found target.Address) {
	for call := v.tree.Calls[block.Module()]; call != nil && call.Parent != nil; call = call.Parent {
		if isRepeated(call.Block) {
			found = call.Address
		}
	}
	return found
}

func (v *Values) repetitionOf(block target.Block) graph.Repetition {
	node, _ := v.tree.Graph.Node(block)
	return node.Repetition
}

func isStored(b target.Block) bool { return b.Kind() == target.Resource || b.Kind() == target.Data }

// isService reports whether a block serves the resources that have an edge to it, in all their instances alike.
func isService(b target.Block) bool {
	return b.Kind() == target.Provider || b.Kind() == target.Import || b.Kind() == target.Action
}

func addressOf(b target.Block) target.Address {
	address, _ := b.Address()
	return address
}

// addressIn selects a block's instances in some instances of its module, or of one above it.
func addressIn(module target.Address, b target.Block) target.Address {
	address, _ := addressOf(b).Intersect(module)
	return address
}

func members[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, member := range list {
		set[member] = true
	}
	return set
}
