package instances

// Every full plan evaluates the check blocks, and -target drops them. So a plan of what is pending leaves them to a slice of
// their own. An instance that has passed gets a proof, as an output does. One with a data source of its own never has one.

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// ForChecks returns the same values without evidence. With them, a closure takes the check blocks that its request names.
func (v *Values) ForChecks() *Values { return &Values{evaluation: v.evaluation, TakesChecks: true} }

// UnprovenChecks returns the instances of check blocks that have no proof, or that read what is changing.
func (m *Model) UnprovenChecks(changing target.Set) (unproven []Condition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	k := m.newKeyer(m.evidence.Facts, changing)
	for node := range m.tree.Graph.Nodes(target.Check) {
		for _, at := range surveyOf(m.root, node.Block.Module(), node.Block).sites {
			if key, ok := k.keyAt(at); !ok || m.evidence.Proofs == nil || m.evidence.Proofs(key) < Unchanged {
				unproven = append(unproven, Condition{Block: at.block, At: at.address(), Reads: plannedFor(m.inputsAt(at).reads)})
			}
		}
	}
	return unproven
}

// proveChecks leaves out those that read what has drifted, since they have passed on other values than the state's.
func (n notary) proveChecks() {
	var k *keyer
	for subject, hasPassed := range n.shown.Unchanged {
		if subject.Block.Kind() != target.Check || !hasPassed || n.shown.Refutes {
			continue
		}
		if k == nil {
			k = n.newKeyer(n.shown.Facts, n.shown.Changing.Union(n.shown.Drifted))
		}
		for _, at := range surveyOf(n.root, subject.At, subject.Block).sites {
			if key, ok := k.keyAt(at); ok && !at.isOpen() {
				n.verdicts[key] = Unchanged
			}
		}
	}
}

func (v *Values) inputsOfCheck(at site) inputs {
	v.inOrder()
	in := inputs{sum: v.textOf(at.block).own, reads: at.scope.Inherited()}
	if len(v.DataIn(at.block)) > 0 {
		in.gaps = eval.Unbounded
	}
	for _, result := range v.assertionsOf(at.scope, at.block) {
		in = in.andValues(at.scope, result.Value)
	}
	return in
}

// assertionsOf evaluates the conditions of a check block, and their messages, which can fail too.
func (v *Values) assertionsOf(scope *eval.Scope, check target.Block) (results []*eval.Result) {
	body := v.source.Body(v.tree.Calls[check.Module()], target.Check, check.Name())
	arguments := syntax.AttributesOf(body) // in JSON syntax
	for _, nested := range body.Blocks {
		if nested.Type == "assert" {
			arguments = slices.Concat(arguments, syntax.AttributesOf(nested.Body))
		}
	}
	for _, argument := range arguments {
		results = append(results, scope.Evaluate(argument.Expr))
	}
	return results
}

// DataIn returns the data sources that are declared inside a check block.
func (v *Values) DataIn(check target.Block) (blocks []target.Block) {
	module, origin := v.tree.Calls[check.Module()].Module, v.tree.Declared(check).Origin
	for _, name := range module.Names(target.Data) {
		if data := module.Lookup(target.Data, name); data.InCheck && data.Origin == origin {
			blocks = append(blocks, target.NewBlock(check.Module(), target.Data, name))
		}
	}
	return blocks
}
