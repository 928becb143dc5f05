package instances

// A full plan stops at any condition that is false, wherever that is, so a scoped plan must too. With
//
//	resource "terraform_data" "guard" {
//	  lifecycle {
//	    precondition { condition = var.stage == terraform.workspace … }
//	  }
//	}
//
// no target reads the guard, so no slice has it. The evaluator works the condition out, and if it is true, that is
// all. If it is false or unknown, the engine plans the guard too, and has the last word. The same goes for a
// condition that reads what the run may change. One that reads only other resources is none of the run's business.
//
// Before any plan, the engines validate each module call once, with its keys and the resources unknown. A variable or an
// output can fail there: in a module that has no instance, and in a mode that otherwise only warns of outputs.

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Condition is a condition in one instance, of which only the engine can tell whether it holds.
type Condition struct {
	Block target.Block `json:"block"`
	// At is the instance of a resource or a data source, and for any other block that of its module.
	At target.Address `json:"at,omitzero"`
	// Reads is what the engine must plan in order to evaluate one of those other blocks.
	Reads []target.Address `json:"reads,omitempty"`
	// IsStatic says that only the engines' validation can fail on it, which needs nothing to be planned.
	IsStatic bool `json:"-"`
}

// Inquiry says which conditions concern a run.
type Inquiry struct {
	Write target.Set
	// OnlyVariables is for a destroy or a refresh, in which the engines only warn of other conditions.
	OnlyVariables bool
	// IsChecked reports whether the run's own plan has evaluated a block's conditions, at an address as in a [Condition].
	IsChecked func(block target.Block, at target.Address) bool
}

// Unproven returns the conditions that concern a run, and that may be false. Of several that are sure to agree, it returns one.
func (m *Model) Unproven(inquiry Inquiry) []Condition {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &prover{
		Model: m, Inquiry: inquiry, provenWordings: map[wording]bool{},
		first: map[eval.Digest]int{}, checked: map[int]bool{},
	}
	p.readsAny = eval.NewSearch(func(read eval.Read) bool { return !read.Presence && !read.Address.IsRoot() })
	p.readsWritten = eval.NewSearch(func(read eval.Read) bool {
		return !read.Presence && (read.Address.IsRoot() || inquiry.Write.Overlaps(read.Address))
	})
	var unproven []Condition
	for _, block := range m.tree.WithConditions() {
		if inquiry.OnlyVariables && block.Kind().IsResource() {
			continue
		}
		var s survey
		scopes := m.root.Below(block.Module(), s.keysOf)
		isOnlyValidated := len(scopes) == 0 || inquiry.OnlyVariables && block.Kind() == target.Output
		if isOnlyValidated && !block.Kind().IsResource() && p.mayFailValidation(block, len(scopes) == 0) {
			unproven = append(unproven, Condition{Block: block, At: block.Module(), IsStatic: true})
		}
		if !inquiry.OnlyVariables || block.Kind() == target.Variable {
			p.judgeBlock(block, scopes, !s.open)
		}
	}
	for i, condition := range p.found {
		if !p.checked[i] {
			unproven = append(unproven, condition)
		}
	}
	return unproven
}

type prover struct {
	*Model
	Inquiry
	readsAny, readsWritten *eval.Search

	provenWordings map[wording]bool

	found   []Condition
	first   map[eval.Digest]int // the one in found that stands for all with that value
	checked map[int]bool
}

func (s site) evaluate(expr hclsyntax.Expression) *eval.Value {
	if s.block.Kind().IsResource() {
		return s.inScope().Evaluate(s.key, expr).Value
	}
	return s.scope.Evaluate(expr).Value
}

// wording is the text of a resource's conditions, and its module. Without each or count, that decides whether they hold.
type wording struct {
	module target.Address
	text   summary.Digest
}

// judgeBlock is told whether the scopes are sure to exist. Where keys are not known, one may stand for no instance at all.
func (p *prover) judgeBlock(block target.Block, scopes []*eval.Scope, exist bool) {
	// Many resources often have one and the same guard, and only the first needs to be parsed.
	same := wording{block.Module(), p.tree.Declared(block).ConditionsDigest()}
	if len(scopes) == 0 || block.Kind().IsResource() && p.provenWordings[same] {
		return
	}
	holdsForAny := block.Kind().IsResource()
	for _, expr := range p.inConditions(block, "condition") {
		c := condition{expr: expr, readsSelf: refersTo(expr, "self"), readsKey: refersTo(expr, "each", "count")}
		for _, scope := range scopes {
			holdsForAny = p.judgeIn(site{block: block, scope: scope}, exist, c) && holdsForAny
		}
	}
	p.provenWordings[same] = holdsForAny
}

// mayFailValidation judges a variable or an output in the module instance that stands for any.
func (p *prover) mayFailValidation(block target.Block, hasNoInstance bool) bool {
	scope, isEmptyForEach := anyInstanceOf(p.root, block.Module()), false
	if scope == nil { // it is not enabled, and the evaluator does not look into it
		return true
	}
	for call := block.Module(); !call.IsRoot(); call = call.Parent() {
		isEmptyForEach = isEmptyForEach || hasNoInstance && p.repetitionOf(call.Block()) == graph.ForEach
	}
	isUnknown := func(reference hcl.Traversal) bool {
		_, isKnown := scope.Evaluate(&hclsyntax.ScopeTraversalExpr{Traversal: reference, SrcRange: reference.SourceRange()}).Value.Known()
		return !isKnown
	}
	return slices.ContainsFunc(p.inConditions(block, "condition"), func(expr hclsyntax.Expression) bool {
		value := scope.Evaluate(expr).Value
		if truth, decided := value.Truth(); decided {
			return !truth
		}
		// Below an empty for_each, what is unknown mostly comes from each.value, which the engine does not know either.
		isFromEach := isEmptyForEach && slices.ContainsFunc(expr.Variables(), isUnknown)
		return !isFromEach && p.readsAny.In(value.Reads()) == nil
	})
}

// judgeIn judges a condition in one module instance. It reports whether it is true there, whatever the key.
func (p *prover) judgeIn(at site, exists bool, c condition) bool {
	if !at.block.Kind().IsResource() {
		return p.judge(at, exists, c)
	}
	var s survey
	for _, at.key = range s.keysOf(at.inScope(), target.Key{}) {
		if p.judge(at, exists && !s.open, c) && !c.readsKey {
			return true
		}
	}
	return false
}

// condition is an expression, and what its references show.
type condition struct {
	expr      hclsyntax.Expression
	readsSelf bool
	readsKey  bool // each or count
}

func refersTo(expr hclsyntax.Expression, roots ...string) bool {
	return slices.ContainsFunc(expr.Variables(), func(reference hcl.Traversal) bool { return slices.Contains(roots, reference.RootName()) })
}

// judge notes a condition that the engine must check. It reports whether the evaluator has shown it to be true.
func (p *prover) judge(at site, exists bool, c condition) bool {
	value := at.evaluate(c.expr)
	truth, decided := value.Truth()
	if !decided && p.root.Digest(value).Secret && exists {
		truth, decided = p.truthWithSecrets(at, c.expr)
	}
	if truth && decided {
		return true
	}
	needsResource := c.readsSelf || p.readsAny.In(value.Reads()) != nil
	if decided || !needsResource || p.readsWritten.In(value.Reads()) != nil {
		digest := p.root.Digest(value)
		p.note(at, digest, exists && !decided && !c.readsSelf && digest.Doubt == "")
	}
	return false
}

// truthWithSecrets evaluates a condition again, with sensitive values known. Only its truth leaves that evaluator.
func (p *prover) truthWithSecrets(at site, expr hclsyntax.Expression) (truth, decided bool) {
	if p.revealing == nil {
		p.revealing = p.source.Recording(func(target.Address) (cty.Value, bool) { return cty.NilVal, false })
	}
	scopes := scopesOf(p.revealing, at.scope.Address())
	if len(scopes) != 1 {
		return false, false
	}
	at.scope = scopes[0]
	return at.evaluate(expr).Truth()
}

// note adds a condition. If it is interchangeable, any other with the same digest can be checked in its place.
func (p *prover) note(at site, digest eval.Digest, interchangeable bool) {
	i, seen := p.first[digest]
	if !seen || !interchangeable {
		i = len(p.found)
		p.found = append(p.found, Condition{Block: at.block, At: at.address(), Reads: readsAt(at)})
	}
	if interchangeable {
		p.first[digest] = i
	}
	p.checked[i] = p.checked[i] || p.IsChecked(at.block, at.address())
}

// readsAt returns what a variable or an output reads, with all that decides whether its module instance exists.
func readsAt(at site) []target.Address {
	if isStored(at.block) {
		return nil
	}
	reads := at.scope.Inherited()
	if !at.block.Kind().IsResource() {
		reads = eval.Union(reads, at.scope.Named(at.block.Kind(), at.block.Name()).Value.Reads())
	}
	return plannedFor(reads)
}

// plannedFor returns the selectors that must be planned for some reads to have their values.
func plannedFor(reads *eval.Reads) (addresses []target.Address) {
	eval.NewSearch(func(read eval.Read) bool {
		if !read.Presence && !read.Address.IsRoot() && read.Address.Kind() != target.Ephemeral {
			addresses = append(addresses, read.Address)
		}
		return false
	}).In(reads)
	return addresses
}

// inConditions returns one argument of each of a block's conditions.
func (v *Values) inConditions(block target.Block, name string) (found []hclsyntax.Expression) {
	body := v.source.Body(v.tree.Calls[block.Module()], block.Kind(), block.Name())
	if !block.Kind().IsResource() {
		return conditionsIn(body, name)
	}
	for _, nested := range body.Blocks {
		if nested.Type == "lifecycle" {
			found = append(found, conditionsIn(nested.Body, name)...)
		}
	}
	return found
}

func conditionsIn(body *hclsyntax.Body, name string) (found []hclsyntax.Expression) {
	for _, nested := range body.Blocks {
		if argument := nested.Body.Attributes[name]; argument != nil && config.IsCondition(nested.Type) {
			found = append(found, argument.Expr)
		}
	}
	for _, argument := range syntax.AttributesOf(body) {
		if config.IsCondition(argument.Name) {
			found = append(found, conditionsInJSON(argument.Expr, name)...)
		}
	}
	return found
}

// conditionsInJSON reads an object, or a list of them, which is how JSON syntax gives nested blocks.
func conditionsInJSON(expr hclsyntax.Expression, name string) (found []hclsyntax.Expression) {
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		for _, element := range expr.Exprs {
			found = append(found, conditionsInJSON(element, name)...)
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range expr.Items {
			if key, _ := syntax.AddressText(item.KeyExpr, false); key == name {
				found = append(found, item.ValueExpr)
			}
		}
	}
	return found
}
