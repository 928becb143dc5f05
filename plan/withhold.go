package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// Withhold returns the same plan, in which the values that the rules select are
// secrets too, although nothing marks them. Like any secret they are left out of
// what the plan prints and of [Plan.Redact], and so are their copies.
//
// A rule without a path selects every attribute. The addresses output.NAME and
// var.NAME select an output and a variable of the root module, with the old values
// that it replaces. A path that goes on inside a string of JSON selects that whole string.
//
// A mistyped rule withholds more, never less. Where a rule has no wildcard and its path leads nowhere, the whole
// object is withheld. Where its address is in neither the plan nor the configuration, every value is. So is every
// value of a plan that may be errored, and so may lack some of those that the rules select.
// [Plan.WithholdWarnings] says when.
func (p *Plan) Withhold(rules ...Ignore) *Plan {
	if len(rules) == 0 {
		return p
	}
	w := withheld{rules: slices.Clone(p.withheld.rules), all: p.withheld.all || p.MayBeErrored(), warnings: slices.Clone(p.withheld.warnings)}
	if p.mayBeErrored {
		w.warnings = append(w.warnings, diag.Warningf(diag.Unproven, "every value is withheld, since the plan may be errored").WithFix("read the engine's own JSON"))
	}
	for _, rule := range rules {
		w.add(p, rule)
	}
	return p.withholding(w)
}

// WithholdWarnings names the rules for which [Plan.Withhold] has withheld more than they say.
func (p *Plan) WithholdWarnings() diag.List { return slices.Clone(p.withheld.warnings) }

// WithoutValues returns the same plan, in which every value is a secret. What
// it prints, and what [Plan.Redact] leaves, are addresses and the names of attributes.
func (p *Plan) WithoutValues() *Plan { return p.withholding(withheld{all: true}) }

func (p *Plan) withholding(w withheld) *Plan {
	copied := *p
	copied.withheld, copied.lazy = w, &lazy{}
	copied.adoptChanges()
	return &copied
}

// withheld says what is secret besides that which the plan marks.
type withheld struct {
	rules    []Ignore
	all      bool
	warnings diag.List
}

// paths returns what is withheld of a subject, which is an address or a key of secrets.marked.
func (w withheld) paths(subject string) (paths []Path) {
	if w.all {
		return []Path{{}}
	}
	if len(w.rules) == 0 {
		return nil
	}
	address, _ := target.Parse(addressOf(subject)) // what has no address is matched by no rule
	for _, rule := range w.rules {
		if rule.Address.Matches(address) {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

func (w withheld) coversID(subject string) bool {
	return slices.ContainsFunc(w.paths(subject), func(p Path) bool { return p.Contains(Path{}.Attr("id")) })
}

// marks returns what is withheld of one value. The subject is a key of secrets.marked.
func (w withheld) marks(subject string, value []byte) (m *marks) {
	paths := w.paths(subject)
	if len(paths) == 0 {
		return nil
	}
	decoded, isNamed := decode(value, masks{}), addressOf(subject) != subject
	for _, path := range paths {
		if path.text == "" && !isNamed {
			path.text = "[*]" // an object stays one, with the names of its attributes
		}
		m = m.union(marksAt(decoded, path.text))
	}
	return m
}

// marksAt marks what a path leads to. Where the path is loose, it marks more rather than less.
func marksAt(n *node, path string) (m *marks) {
	if path == "" {
		return &marks{all: true}
	}
	if n.is(stringNode) && marksAt(embeddedJSON(n.text), path) != nil {
		return &marks{all: true}
	}
	step, rest, _ := cutStep(path)
	for i, child := range n.all() {
		key := child.key
		if n.kind == listNode {
			key = strconv.Itoa(i)
		}
		var found *marks
		switch {
		case step.kind == anyStep, step.kind == nameStep && step.name == key,
			n.kind == listNode && step.kind == indexStep && step.index == i:
			found = marksAt(child, rest)
		case n.kind == listNode && step.kind == nameStep: // env.value for env[*].value
			found = marksAt(child, path)
		}
		if found != nil {
			m = m.with(key, found)
		}
	}
	return m
}

// withheldArguments hides constants of a block that has no instance in the plan, and so no marks.
func (c configGatherer) withheldArguments(block string, arguments *node) {
	for _, path := range c.plan.withheld.paths(block) {
		first, _, _ := cutStep(path.text)
		for _, argument := range arguments.all() {
			if path.text == "" || first.kind == anyStep || first.name == argument.key {
				c.expression(argument, everything, false, false)
			}
		}
	}
}

// withheldDefault hides a root variable's default, which is no copy of its value if another has been given.
func (c configGatherer) withheldDefault(variable *node) {
	for _, path := range c.plan.withheld.paths(variablePrefix + variable.key) {
		c.constant(variable.attr("default"), marksAt(variable.attr("default"), path.text))
	}
}

// predecessors notes the values that those of withheld variables replace. A plan
// has only a variable's new value, and no state marks where the old one has gone.
func (g *gatherer) predecessors(variables *scrub.Scrubber) {
	look := func(d *delta) {
		if d.action.Mutates() {
			g.replaced(decode(d.before, masks{}), decode(d.after, masks{}), variables)
		}
	}
	for i := range g.plan.changes {
		look(&g.plan.changes[i].delta)
	}
	for i := range g.plan.outputs {
		look(&g.plan.outputs[i].delta)
	}
}

func (g *gatherer) replaced(before, after *node, variables *scrub.Scrubber) {
	copies := func(n *node) int { return strings.Count(variables.Text(n.text), RedactedText) }
	if before == nil || !after.any(func(n *node) bool { return copies(n) > 0 }) {
		return
	}
	switch {
	case before.is(objectNode) && after.is(objectNode):
		for _, child := range after.all() {
			g.replaced(before.attr(child.key), child, variables)
		}
	case before.is(listNode) && after.is(listNode): // the elements of a set change places
		added := lacking(after, before)
		for _, old := range lacking(before, after) {
			for _, child := range added {
				g.replaced(old, child, variables)
			}
		}
	case before.kind != after.kind || copies(before) < copies(after):
		g.values = slices.AppendSeq(g.values, before.texts)
	}
}

// lacking returns the elements of a list that another does not have.
func lacking(list, other *node) []*node {
	return slices.DeleteFunc(slices.Clone(list.all()), func(n *node) bool {
		return slices.ContainsFunc(other.all(), func(o *node) bool { return equal(n, o) })
	})
}
