package randomws

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// Condition is a condition in one call of its module.
type Condition struct {
	id    int
	owner name
	model *Model
	// operands are what its expression names, and direct those of them that are resources.
	operands []edge
	direct   []Reading
}

// Reading is a resource whose value a condition reads.
type Reading struct {
	Block target.Block
	// Extent and Key say which instances, in the condition's module instance unless the extent is SomeInstances.
	Extent Extent
	Key    target.Key
}

// Extent says how much of a block is read.
type Extent int

// The extents.
const (
	SomeInstances Extent = iota // only an evaluation would tell which
	AllInstances
	OneInstance
	OwnInstance // self
)

// Conditions returns every condition that Case.Breaking can break.
func (m *Model) Conditions() []Condition { return m.conditions }

// Message is what the engine says when it fails. All calls of a module share it.
func (c Condition) Message() string { return fmt.Sprintf(messageFormat, c.id) }

var anyKey = regexp.MustCompile(`\[[^\]]*\]`)

// IsOn reports whether it belongs to the subject of a plan's check, such as module.m[0].var.a.
func (c Condition) IsOn(subject string) bool {
	return name(anyKey.ReplaceAllString(subject, "")) == c.owner
}

// NeedsNoResource reports whether it, and which instances it has, follow from variables, local values and files alone.
func (c Condition) NeedsNoResource() bool {
	repetition := slices.DeleteFunc(slices.Clone(c.model.edges[c.owner]), func(e edge) bool { return e.relation != repeatedBy })
	isNeed := func(e edge) bool { return e.relation == reads || e.relation == repeatedBy }
	for needed := range c.model.reach(slices.Concat(c.operands, repetition), isNeed) {
		if _, isResource := c.model.resources[needed]; isResource || needed.isWholeModule() {
			return false
		}
	}
	return true
}

// Reads returns the resources that it names, and those behind the variables, local values and outputs that it names.
func (c Condition) Reads() []Reading {
	readings := slices.Clone(c.direct)
	c.model.reach(c.operands, func(e edge) bool {
		_, isResource := c.model.resources[e.to]
		if isResource && e.relation == reads {
			readings = append(readings, Reading{Block: e.to.block()})
		}
		return !isResource && e.relation == reads
	})
	return readings
}

func (n name) block() target.Block { return target.MustParse(string(n)).Block() }

func (r moduleReader) condition(owner name, body *hclsyntax.Body) {
	expression := body.Attributes["condition"].Expr
	r.link(owner, waitsFor, expression)
	at := slices.IndexFunc(r.written, func(c condition) bool {
		return fmt.Sprintf(messageFormat, c.id) == literalOf(body.Attributes["error_message"])
	})
	if at < 0 { // shape.checks, which cannot be broken
		return
	}
	found := Condition{id: r.written[at].id, owner: owner, model: r.Model}
	computesKeys := slices.ContainsFunc(r.written[at].reads, func(read ref) bool { return read.access != 0 })
	for _, traversal := range expression.Variables() {
		operand := r.referent(traversal)
		switch root := traversal.RootName(); {
		case root == "self":
			operand = owner
			found.direct = append(found.direct, Reading{Block: owner.block(), Extent: OwnInstance})
		case (root == "terraform_data" || root == "data") && !computesKeys:
			found.direct = append(found.direct, readingOf(operand.block(), traversal))
		}
		found.operands = append(found.operands, edge{operand, reads})
	}
	r.conditions = append(r.conditions, found)
}

// readingOf relies on writer.term, which reads a block whole or by its first key.
func readingOf(block target.Block, traversal hcl.Traversal) Reading {
	for _, step := range traversal {
		if index, isKey := step.(hcl.TraverseIndex); isKey && index.Key.Type() == cty.String {
			return Reading{block, OneInstance, target.StringKey(index.Key.AsString())}
		} else if isKey {
			return Reading{block, OneInstance, target.IntKey(0)}
		}
	}
	return Reading{Block: block, Extent: AllInstances}
}
