package instances

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// One digest says what the configuration gives a subject. A comparison, a proof and a saved plan all go by it. For
//
//	resource "aws_db_instance" "db" {
//	  for_each = local.tenants
//	  size     = each.value.size
//	  subnet   = aws_subnet.net[each.key].id
//	}
//
// that of db["a"] is made from its size, from "the id of net["a"]", and from its provider's version and configuration.
// What net["a"] is like is no part of it. That is among its reads.

// Subject is something that the engine can find to be unchanged, or sound.
type Subject struct {
	Block target.Block
	// At is an instance, or a selector where keys are not known. For a variable, a local value, an output or an ephemeral resource it is the module instance.
	At target.Address
	// IsText says that the subject is the block's declaration, which the engine validates even if it has no instances.
	// That of the zero Block is the root module's: its settings, and the values that it is given.
	IsText bool
}

func (s site) subject() Subject { return Subject{Block: s.block, At: s.address()} }

// inputs is what the configuration gives a subject.
type inputs struct {
	sum   eval.Sum
	doubt string
	gaps  eval.Gaps
	reads *eval.Reads
	// isEvident says that it is a value that we have worked out ourselves, and found no fault in.
	isEvident bool
}

func (in inputs) and(other inputs) inputs {
	sum := make(hash, 0, 2*sha256.Size).sums(in.sum, other.sum).done()
	return inputs{sum: sum, doubt: cmp.Or(in.doubt, other.doubt), gaps: in.gaps | other.gaps, reads: eval.Union(in.reads, other.reads)}
}

func (in inputs) andValues(scope *eval.Scope, values ...*eval.Value) inputs {
	for _, value := range values {
		d := scope.Digest(value)
		in = in.and(inputs{sum: d.Sum, doubt: d.Doubt, gaps: d.Gaps, reads: value.Reads()})
	}
	return in
}

// hash gathers the parts of a sum.
type hash []byte

func (h hash) texts(texts ...string) hash {
	for _, text := range texts {
		h = append(binary.AppendUvarint(h, uint64(len(text))), text...)
	}
	return h
}

func (h hash) sums(sums ...eval.Sum) hash {
	for _, sum := range sums {
		h = append(h, sum[:]...)
	}
	return h
}

func (h hash) done() eval.Sum { return sha256.Sum256(h) }

// digests remembers inputs.
type digests struct {
	locked       map[string]string // the lock file's text on each provider
	lockDoubt    string            // why that may not be what was applied
	ofSites      eval.Memo[site, inputs]
	ofServices   eval.Memo[target.Block, inputs]
	ofTexts      eval.Memo[target.Block, text]
	hasInstances eval.Memo[target.Block, bool]
	order        []target.Block
	resources    sliceBlocks
}

func lockedProviders(tree *config.Tree) map[string]string {
	locked := map[string]string{}
	_, entries, _ := tree.Source.LockEntries() // the engine reports a fault
	for _, entry := range entries {
		locked[entry.Source] += string(entry.Text)
	}
	return locked
}

func isNamedValue(b target.Block) bool {
	return b.Kind() == target.Variable || b.Kind() == target.Local || b.Kind() == target.Output
}

// isEvaluated reports whether a block leaves nothing in the state, and so matters by itself only where it fails.
func isEvaluated(b target.Block) bool { return isNamedValue(b) || b.Kind() == target.Ephemeral }

func isOncePerModule(b target.Block) bool { return isNamedValue(b) || b.Kind() == target.Check }

func isRootOutput(b target.Block) bool { return b.Kind() == target.Output && b.Module().IsRoot() }

func (v *Values) inputsAt(at site) inputs {
	return v.digests.ofSites.Get(at, func() inputs {
		if isOncePerModule(at.block) {
			return v.inputsOfValue(at)
		}
		return inputsOfInstance(at, v.evaluate(at)).and(v.servicesOf(at.block))
	})
}

func inputsOfInstance(at site, instance eval.Instance) inputs {
	d := at.scope.Inputs(instance)
	in := inputs{sum: d.Sum, reads: instance.Reads}
	if d.Files == (eval.Sum{}) && d.Doubt == "" {
		return in
	}
	files := hash{}.sums(d.Sum)
	for _, argument := range instance.Arguments {
		d := digestOfArgument(at, argument)
		files, in.doubt, in.gaps = files.sums(d.Files), cmp.Or(in.doubt, d.Doubt), in.gaps|d.Gaps
	}
	in.sum = files.done()
	return in
}

// digestOfArgument leaves out the files that no provider reads while it plans.
func digestOfArgument(at site, argument eval.Argument) eval.Digest {
	d := at.scope.Digest(argument.Value)
	isLocalFile := at.block.Kind() == target.Resource && strings.HasPrefix(at.block.Name(), "local_")
	switch argument.Name {
	case "provisioner", "connection":
		d.Files, d.Doubt, d.Gaps = eval.Sum{}, "", 0
	case "output_path":
		d.Files = eval.Sum{}
	case "filename":
		if isLocalFile {
			d.Files = eval.Sum{}
		}
	}
	return d
}

func (v *Values) inputsOfValue(at site) inputs {
	if at.block.Kind() == target.Check {
		return v.inputsOfCheck(at)
	}
	value := at.scope.Named(at.block.Kind(), at.block.Name()).Value
	_, isEvident := value.Known()
	values := []*eval.Value{value}
	if v.tree.Declared(at.block).ConditionsDigest() != summary.EmptyDigest {
		values = append(values, v.doubtfulConditions(at)...)
	}
	if at.scope.StandsForAny() { // the call's count or for_each may fail, and the module may have no resource to show it
		values = append(values, at.scope.Setting())
	}
	if isEvident && len(values) == 1 && !isRootOutput(at.block) {
		return inputs{isEvident: true}
	}
	return inputs{}.andValues(at.scope, values...)
}

// doubtfulConditions returns those of a variable or an output that are not known to be true, and the messages that may fail.
func (v *Values) doubtfulConditions(at site) (doubtful []*eval.Value) {
	for _, expr := range v.inConditions(at.block, "condition") {
		condition := at.evaluate(expr)
		if truth, decided := condition.Truth(); !truth || !decided {
			doubtful = append(doubtful, condition)
		}
	}
	for _, expr := range v.inConditions(at.block, "error_message") { // the engines evaluate it whether the condition holds or not
		if template, isTemplate := expr.(*hclsyntax.TemplateExpr); isTemplate && template.IsStringLiteral() {
			continue
		}
		message := at.evaluate(expr)
		if text, isKnown := message.Known(); !isKnown || text.IsNull() || !text.Type().IsPrimitiveType() {
			doubtful = append(doubtful, message)
		}
	}
	return doubtful
}

// servicesOf returns the inputs of a block's provider and actions. An import concerns only an instance that the state lacks.
func (v *Values) servicesOf(block target.Block) inputs {
	return v.digests.ofServices.Get(block, func() (all inputs) {
		v.digests.ofServices.Set(block, inputs{doubt: "a cycle", gaps: eval.Unbounded})
		var services []target.Block
		for e := range v.tree.Graph.Dependencies(block) {
			if isService(e.To) && e.To.Kind() != target.Import {
				services = append(services, v.configuring(e.To))
			}
		}
		slices.SortFunc(services, target.Block.Compare)
		for _, service := range slices.Compact(services) {
			all = all.and(v.inputsOfService(service))
		}
		return all
	})
}

// configuring follows a provider that a module is only handed, so that all who share a configuration have one digest for it.
func (v *Values) configuring(service target.Block) target.Block {
	for v.tree.Declared(service) == nil {
		above := slices.Collect(v.tree.Graph.Dependencies(service))
		if len(above) != 1 || above[0].To.Kind() != target.Provider {
			break
		}
		service = above[0].To
	}
	return service
}

func (v *Values) inputsOfService(service target.Block) inputs {
	node, _ := v.tree.Graph.Node(service)
	in := inputs{sum: hash{}.texts(service.String(), node.Provider, v.digests.locked[node.Provider]).done()}
	if v.digests.locked[node.Provider] != "" {
		in.doubt = v.digests.lockDoubt
	}
	in = in.and(v.servicesOf(service))
	for _, at := range surveyOf(v.root, service.Module(), service).sites {
		in = in.and(inputs{sum: hash{}.texts(at.key.String()).done()}).and(v.inputsAt(at))
	}
	return in
}
