package plan

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// add takes on a rule, and widens one that may be mistyped.
func (w *withheld) add(p *Plan, rule Ignore) {
	w.rules = append(w.rules, rule)
	address, err := target.Parse(rule.Address.text)
	if w.all || err != nil || strings.Contains(rule.Address.text, "*") {
		return
	}
	values := p.valuesOf(rule.Address)
	reaches := func(value *node) bool { return marksAt(value, rule.Path.text) != nil }
	switch block := address.Unkeyed(); {
	case len(values) == 0 && block != address: // a scoped plan cannot tell a wrong key from one outside it
		everyInstance, _ := ParsePattern(block.String()) // it is shorter than one that has parsed
		w.add(p, Ignore{Address: everyInstance, Path: rule.Path})
	case len(values) == 0 && !p.declares(block):
		w.all = true
		w.warn("every value is withheld, since a rule names %s, which is not known", address)
	case len(values) > 0 && !strings.Contains(rule.Path.text, "[*]") && !slices.ContainsFunc(values, reaches):
		w.rules = append(w.rules, Ignore{Address: rule.Address})
		w.warn("all of %s is withheld, since a rule names %s, which it does not have", address, rule.Path)
	case len(values) == 0: // its constants may be in the configuration, where no path can be checked
		w.rules = append(w.rules, Ignore{Address: rule.Address, Path: p.argumentOrAll(block, rule.Path)})
	}
}

func (w *withheld) warn(format string, args ...any) {
	w.warnings = append(w.warnings, diag.Warningf(diag.InvalidPattern, format, args...).
		WithFix("correct the rule, or use a * in one that may match nothing"))
}

// valuesOf returns the values of all that a pattern selects. A node is nil where the plan leaves a value out.
func (p *Plan) valuesOf(pattern Pattern) (values []*node) {
	selects := func(subject string) bool {
		address, err := target.Parse(addressOf(subject))
		return err == nil && pattern.Matches(address)
	}
	for _, d := range p.deltas() {
		if selects(d.subject) {
			values = append(values, decode(d.before, masks{}), decode(d.after, masks{unknown: readMarks(d.afterUnknown)}))
		}
	}
	for _, variable := range decode(p.variables, masks{}).all() {
		if selects(variablePrefix + variable.key) {
			values = append(values, variable.attr("value"))
		}
	}
	if len(values) > 0 {
		return values
	}
	// Data sources, and what a targeted plan leaves out, are only in the prior state.
	walkState(jsonscan.New(p.priorState), func(e stateEntry) {
		if selects(e.subject) {
			values = append(values, decode(e.value, masks{}))
		}
	})
	return values
}

// declares reports whether the configuration has a block. That of a scoped plan is whole only in its graph.
func (p *Plan) declares(address target.Address) bool {
	block, _ := target.ParseBlock(address.String()) // an address without keys is one
	_, inGraph := p.graph.Node(block)
	return inGraph || declarationIn(p.config().attr("root_module"), address.String()) != nil
}

// argumentOrAll returns the argument of a block in which a path starts, or the zero Path if it sets none of that name.
func (p *Plan) argumentOrAll(block target.Address, path Path) Path {
	if declarationIn(p.config().attr("root_module"), block.String()).attr("expressions").attr(path.attribute()) == nil {
		return Path{}
	}
	return path
}

// declarationIn finds a block by its address, which has no keys, in a module of the configuration section.
func declarationIn(module *node, address string) *node {
	kind, rest, _ := strings.Cut(address, ".")
	switch name, inside, isNested := strings.Cut(rest, "."); {
	case kind == "module" && isNested:
		return declarationIn(module.attr("module_calls").attr(name).attr("module"), inside)
	case kind == "module":
		return module.attr("module_calls").attr(name)
	case kind == "output":
		return module.attr("outputs").attr(name)
	}
	for _, resource := range module.attr("resources").all() {
		if resource.attr("address").str() == address {
			return resource
		}
	}
	return nil
}
