package plan

import (
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// config returns the plan's configuration section.
func (p *Plan) config() *node {
	if p.lazy == nil {
		return nil
	}
	p.lazy.configOnce.Do(func() { p.lazy.config = decode(p.configuration, masks{}) })
	return p.lazy.config
}

// configGatherer finds the secrets among a configuration's constants, which have no masks.
type configGatherer struct {
	*gatherer
	blocks  map[string]*marks // the marks of all instances, by block
	planned map[string]bool
}

func (g *gatherer) configuration(config *node) {
	if config == nil {
		return
	}
	c := configGatherer{g, map[string]*marks{}, map[string]bool{}}
	for subject, m := range g.marked {
		if address, err := target.Parse(subject); err == nil {
			block := address.Unkeyed().String()
			c.blocks[block] = c.blocks[block].union(m)
		}
	}
	for i := range g.plan.changes {
		c.planned[g.plan.changes[i].Address().Unkeyed().String()] = true
	}
	for _, provider := range config.attr("provider_config").all() {
		c.arguments(provider.attr("expressions"), nil, true, provider.attr("module_address") == nil)
	}
	c.module(config.attr("root_module"), "", nil)
}

func (c configGatherer) module(module *node, prefix string, arguments *node) {
	root := prefix == ""
	for _, resource := range module.attr("resources").all() {
		block := prefix + resource.attr("address").str()
		// Only a resource that is in the plan has masks to go by.
		c.arguments(resource.attr("expressions"), c.blocks[block], c.unmarked || !c.planned[block], root)
		if !c.planned[block] {
			c.withheldArguments(block, resource.attr("expressions"))
		}
		for _, provisioner := range resource.attr("provisioners").all() {
			c.arguments(provisioner.attr("expressions"), nil, true, root)
		}
	}
	for _, variable := range module.attr("variables").all() {
		secret := variable.attr("sensitive").isTrue() || variable.attr("ephemeral").isTrue() ||
			c.unmarked && scrub.IsCredentialName(variable.key) || root && c.marked[variablePrefix+variable.key] != nil
		if root {
			c.withheldDefault(variable)
		}
		if !secret {
			continue
		}
		c.constant(variable.attr("default"), everything)
		c.expression(arguments.attr(variable.key), everything, false, false)
		if root {
			c.marked[variablePrefix+variable.key] = &marks{all: true}
		}
	}
	for _, output := range module.attr("outputs").all() {
		if !output.attr("sensitive").isTrue() {
			continue
		}
		c.expression(output.attr("expression"), everything, false, false)
		if root {
			c.marked[outputPrefix+output.key] = &marks{all: true}
		}
	}
	for _, call := range module.attr("module_calls").all() {
		c.module(call.attr("module"), prefix+"module."+call.key+".", call.attr("expressions"))
	}
}

var everything = &marks{all: true}

// arguments visits a block. Provider settings and write-only arguments reach
// no mask, so there, and wherever guess is set, the name has to tell.
func (c configGatherer) arguments(block *node, m *marks, guess, root bool) {
	for _, argument := range block.all() {
		if !strings.HasSuffix(argument.key, "_wo") && (!guess || !scrub.IsCredentialName(argument.key) || argument.is(listNode)) {
			c.expression(argument, m.attr([]byte(argument.key)), guess, root)
			continue
		}
		c.expression(argument, everything, guess, root)
		if references := argument.attr("references"); root && len(references.all()) == 1 {
			if name, ok := strings.CutPrefix(references.index(0).str(), "var."); ok {
				c.marked[variablePrefix+name] = &marks{all: true}
			}
		}
	}
}

func (c configGatherer) expression(e *node, m *marks, guess, root bool) {
	switch {
	case e.is(listNode):
		// The blocks of a set are not in the order of its values.
		each := m
		if m != nil && !m.all {
			each = nil
			for _, child := range m.children {
				each = each.union(child)
			}
		}
		for _, block := range e.children {
			c.arguments(block, each, guess, root)
		}
	case e.attr("constant_value") != nil:
		c.constant(e.attr("constant_value"), m)
		if guess {
			c.namedConstants(e.attr("constant_value"))
		}
	case e.attr("references") == nil:
		c.arguments(e, m, guess, root)
	}
}

// namedConstants finds the credentials inside a constant, such as a provisioner's environment.
func (c configGatherer) namedConstants(value *node) {
	for _, child := range value.all() {
		holdsObjects := child.any(func(n *node) bool { return n.kind == objectNode })
		if scrub.IsCredentialName(child.key) && !child.is(boolNode) && !holdsObjects {
			c.constant(child, everything)
		} else {
			c.namedConstants(child)
		}
	}
}

func (c configGatherer) constant(value *node, m *marks) {
	if value == nil || m == nil {
		return
	}
	if m.all {
		c.constants[value.offset] = true
		if value.is(stringNode) || value.is(numberNode) {
			c.values = append(c.values, value.text)
		}
	}
	for i, child := range value.children {
		if value.is(listNode) {
			c.constant(child, m.index(i))
		} else {
			c.constant(child, m.attr([]byte(child.key)))
		}
	}
}
