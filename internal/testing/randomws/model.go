package randomws

// A test that asks the product's graph whether to excuse a difference lets a missing edge excuse itself.
// So a case has a model of its own, which shares no code with the product's loader. It can be small, since
// it reads only what this package writes. From
//
//	module "m" {                         # in m:
//	  count = var.size                   resource "terraform_data" "b" { input = var.a }
//	  a     = terraform_data.a.id
//	}
//
// it learns that module.m.terraform_data.b reads module.m.var.a, which reads terraform_data.a,
// and that both are repeated by module.m, which is repeated by var.size.

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/target"
)

// name is a declaration behind the calls that lead to it, without keys: module.m.local.x, or module.m.* for all in a module.
type name string

func nameOf(block target.Block) name { return name(block.String()) }

func (n name) isWholeModule() bool { return strings.HasSuffix(string(n), "*") }

type relation int

const (
	reads      relation = iota // its value is made from the other's
	repeatedBy                 // the other decides which instances it has
	dependsOn                  // its depends_on names the other
	waitsFor                   // the other comes first for some other reason
)

type edge struct {
	to       name
	relation relation
}

type declaredResource struct {
	createsFirst bool
	triggers     []Trigger
}

// Trigger is an entry of replace_triggered_by.
type Trigger struct {
	Block target.Block
	// Attribute is empty where any change counts.
	Attribute string
}

// Model says how the blocks of a case depend on each other after the edit.
type Model struct {
	edges      map[name][]edge
	resources  map[name]declaredResource // with the data sources
	keyedCalls []name
	conditions []Condition
}

// Model returns the model of the edited files.
func (c Case) Model() *Model {
	m := &Model{edges: map[name][]edge{}, resources: map[name]declaredResource{}}
	moduleReader{Model: m, files: c.After(), dir: ".", written: c.conditions()}.read()
	return m
}

// Declares reports whether a resource or a data source is in the configuration.
func (m *Model) Declares(block target.Block) bool {
	_, isDeclared := m.resources[nameOf(block)]
	return isDeclared
}

// Uses reports whether one block depends on another, directly or not.
func (m *Model) Uses(user, used target.Block) bool { return m.behind(nameOf(user))[nameOf(used)] }

// OutputUses is Uses for a root output.
func (m *Model) OutputUses(output string, used target.Block) bool {
	return m.behind(name("output." + output))[nameOf(used)]
}

// DependsOnAll reports whether the depends_on of a block, or of a call around it, names another block or its module.
func (m *Model) DependsOnAll(user, used target.Block) bool {
	namesUsed := func(e edge) bool {
		return e.relation == dependsOn && (e.to == nameOf(used) || e.to.isWholeModule() && nameOf(used).isIn(e.to[:len(e.to)-len(".*")]))
	}
	for owner, edges := range m.edges {
		if (owner == nameOf(user) || nameOf(user).isIn(owner)) && slices.ContainsFunc(edges, namesUsed) {
			return true
		}
	}
	return false
}

// UsesThroughKeys reports whether a way from one block to another enters a module with keys from outside.
func (m *Model) UsesThroughKeys(user, used target.Block) bool {
	for step := range m.behind(nameOf(user)) {
		enters := func(call name) bool { return step.isIn(call) && !nameOf(user).isIn(call) }
		if slices.ContainsFunc(m.keyedCalls, enters) && (step == nameOf(used) || m.behind(step)[nameOf(used)]) {
			return true
		}
	}
	return false
}

func (n name) isIn(call name) bool { return strings.HasPrefix(string(n), string(call)+".") }

// CreatesFirst reports whether a resource declares create_before_destroy.
func (m *Model) CreatesFirst(block target.Block) bool { return m.resources[nameOf(block)].createsFirst }

// InheritsCreateFirst reports whether a resource gets create_before_destroy from a dependent alone.
func (m *Model) InheritsCreateFirst(block target.Block) bool {
	for user, declared := range m.resources {
		if declared.createsFirst && m.behind(user)[nameOf(block)] {
			return !m.CreatesFirst(block)
		}
	}
	return false
}

// Triggers returns what a resource's replace_triggered_by names.
func (m *Model) Triggers(block target.Block) []Trigger { return m.resources[nameOf(block)].triggers }

func (m *Model) behind(user name) map[name]bool {
	return m.reach(m.edges[user], func(edge) bool { return true })
}

func (m *Model) reach(start []edge, follows func(edge) bool) map[name]bool {
	reached := map[name]bool{}
	for pending := slices.Clone(start); len(pending) > 0; pending = pending[1:] {
		if e := pending[0]; !reached[e.to] && follows(e) {
			reached[e.to] = true
			pending = append(pending, m.edges[e.to]...)
		}
	}
	return reached
}

// moduleReader adds one call of a module to a model.
type moduleReader struct {
	*Model
	files   enginetest.Files
	written []condition
	dir     string
	call    name // empty for the root
}

func (r moduleReader) nameFor(parts ...string) name {
	return name(strings.TrimPrefix(string(r.call)+"."+strings.Join(parts, "."), "."))
}

func (r moduleReader) read() {
	file, problems := hclsyntax.ParseConfig([]byte(r.files[path.Join(r.dir, "main.tf")]), r.dir, hcl.InitialPos)
	if problems.HasErrors() {
		panic(problems) // a fault of this package
	}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		switch block.Type {
		case "locals":
			for local, attribute := range block.Body.Attributes {
				r.link(r.declare("local", local), reads, attribute.Expr)
			}
		case "variable":
			r.body(r.declare("var", block.Labels[0]), block.Body)
		case "output":
			r.body(r.declare("output", block.Labels[0]), block.Body)
		case "resource":
			r.resource(r.declare(block.Labels...), block.Body)
		case "data":
			r.resource(r.declare("data", block.Labels[0], block.Labels[1]), block.Body)
		case "module":
			r.moduleCall(r.declare("module", block.Labels[0]), block.Body)
		}
	}
}

func (r moduleReader) declare(parts ...string) name {
	declared := r.nameFor(parts...)
	if r.call != "" {
		r.add(declared, repeatedBy, r.call)
		r.add(r.nameFor("*"), waitsFor, declared)
	}
	return declared
}

func (m *Model) add(from name, how relation, to name) {
	m.edges[from] = append(m.edges[from], edge{to, how})
}

func (r moduleReader) link(from name, how relation, expression hcl.Expression) {
	for _, traversal := range expression.Variables() {
		if to := r.referent(traversal); to != "" {
			r.add(from, how, to)
		}
	}
}

// referent returns "" for what is no declaration, such as each.key.
func (r moduleReader) referent(traversal hcl.Traversal) name {
	steps := attributesOf(traversal)
	switch root := traversal.RootName(); {
	case root == "var", root == "local", root == "terraform_data":
		return r.nameFor(root, steps[0])
	case root == "data":
		return r.nameFor(root, steps[0], steps[1])
	case root == "module" && len(steps) > 1:
		return r.nameFor(root, steps[0], "output", steps[1])
	case root == "module":
		return r.nameFor(root, steps[0], "*")
	}
	return ""
}

func attributesOf(traversal hcl.Traversal) (attributes []string) {
	for _, step := range traversal {
		if attribute, isAttribute := step.(hcl.TraverseAttr); isAttribute {
			attributes = append(attributes, attribute.Name)
		}
	}
	return attributes
}

func relationOf(argument string) relation {
	switch argument {
	case "count", "for_each":
		return repeatedBy
	case "depends_on":
		return dependsOn
	case "replace_triggered_by":
		return waitsFor
	}
	return reads
}

func (r moduleReader) body(owner name, body *hclsyntax.Body) {
	for argument, attribute := range body.Attributes {
		r.link(owner, relationOf(argument), attribute.Expr)
	}
	for _, block := range body.Blocks {
		if block.Type == "lifecycle" {
			r.body(owner, block.Body)
		} else {
			r.condition(owner, block.Body)
		}
	}
}

func (r moduleReader) resource(owner name, body *hclsyntax.Body) {
	r.body(owner, body)
	var declared declaredResource
	for _, lifecycle := range body.Blocks {
		_, declared.createsFirst = lifecycle.Body.Attributes["create_before_destroy"]
		if list, isSet := lifecycle.Body.Attributes["replace_triggered_by"]; isSet {
			for _, entry := range list.Expr.(*hclsyntax.TupleConsExpr).Exprs {
				declared.triggers = append(declared.triggers, r.trigger(entry))
			}
		}
	}
	r.resources[owner] = declared
}

func (r moduleReader) trigger(entry hclsyntax.Expression) Trigger {
	traversal := entry.Variables()[0]
	steps := attributesOf(traversal)[1:]
	if afterKey, isComputed := entry.(*hclsyntax.RelativeTraversalExpr); isComputed {
		steps = attributesOf(afterKey.Traversal)
	}
	return Trigger{target.MustParse(string(r.referent(traversal))).Block(), strings.Join(steps, ".")}
}

func (r moduleReader) moduleCall(call name, body *hclsyntax.Body) {
	callee := r
	callee.call, callee.dir = call, path.Join(r.dir, literalOf(body.Attributes["source"]))
	for argument, attribute := range body.Attributes {
		how := relationOf(argument)
		if how == reads {
			r.link(callee.nameFor("var", argument), how, attribute.Expr)
		} else {
			r.link(call, how, attribute.Expr)
		}
		if how == repeatedBy {
			r.keyedCalls = append(r.keyedCalls, call)
		}
	}
	r.add(r.nameFor("*"), waitsFor, callee.nameFor("*"))
	callee.read()
}

func literalOf(attribute *hclsyntax.Attribute) string {
	value, _ := attribute.Expr.Value(nil) // it is written as a plain string
	return value.AsString()
}
