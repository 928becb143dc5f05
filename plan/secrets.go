package plan

import (
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// Outputs and variables share secrets.marked with resources, under names that no address has.
const (
	outputPrefix   = "output "
	variablePrefix = "var "
)

// secrets is everything that a plan says is sensitive.
type secrets struct {
	// marked joins all masks on one address, wherever in the plan they are:
	// the engines leave some copies of an object unmarked.
	marked map[string]*marks
	// constants are the offsets of secret values within the configuration.
	constants map[int]bool
	copies    *scrub.Scrubber
	// unreached marks the values that no mask describes. They are secret only where every value is.
	unreached *marks
}

func (p *Plan) secrets() *secrets {
	if p.lazy == nil {
		return &secrets{}
	}
	p.lazy.secretsOnce.Do(func() { p.lazy.secrets = gatherSecrets(p) })
	return p.lazy.secrets
}

// RedactText replaces the plan's secrets in any text, such as an engine's log.
// It finds the same copies as [Plan.Redact], so a log may be redacted line by line.
func (p *Plan) RedactText(text string) string { return p.secrets().copies.Text(text) }

// attributeName reports whether key looks like a name from a schema. Those are
// kept even where a secret is spelled the same, as "password" often is.
func attributeName(key string) bool {
	const longestWord = 15
	word := 0
	for i := range len(key) {
		if word++; key[i] == '_' {
			word = 0
		} else if key[i]-'a' >= 26 || word > longestWord {
			return false
		}
	}
	return true
}

type gatherer struct {
	secrets
	plan   *Plan
	values []string
	// unmarked is set for plans in format 0.1. Before Terraform 0.15 they have no
	// masks, and the first masks leave out what a provider's schema calls sensitive.
	unmarked bool
}

func gatherSecrets(p *Plan) *secrets {
	g := gatherer{plan: p, secrets: secrets{marked: map[string]*marks{}, constants: map[int]bool{}}}
	g.unmarked = p.formatVersion == "0.1"
	for _, d := range p.deltas() {
		g.masked(d.subject, d.before, d.beforeSensitive)
		g.masked(d.subject, d.after, d.afterSensitive)
	}
	for _, state := range [][]byte{p.plannedValues, p.priorState} {
		walkState(jsonscan.New(state), func(e stateEntry) { g.masked(e.subject, e.value, e.mask) })
	}
	for _, section := range p.unknownSections {
		g.anywhere(section)
	}
	g.configuration(p.config())

	// Old engines mark an output only in the state or the configuration.
	for _, o := range p.outputs {
		if declared := g.marked[o.subject]; o.afterSensitive == nil {
			g.collect(jsonscan.New(o.before), declared)
			g.collect(jsonscan.New(o.after), declared)
		}
	}
	variables, withheld := jsonscan.New(p.variables), gatherer{}
	for name := range members(variables) {
		subject := variablePrefix + string(name)
		value := fields(variables)["value"]
		selected := p.withheld.marks(subject, value)
		g.mark(subject, value, selected.union(g.marked[subject]))
		withheld.collect(jsonscan.New(value), selected)
	}
	if len(withheld.values) > 0 && !p.withheld.all {
		g.predecessors(scrub.New(withheld.values))
	}
	g.copies = scrub.New(g.values)
	if p.withheld.all {
		g.unreached = everything
	}
	return new(g.secrets)
}

func (g *gatherer) masked(subject string, value, mask []byte) {
	m := readMarks(mask).union(g.plan.withheld.marks(subject, value))
	if g.unmarked {
		m = m.union(scanMarks(jsonscan.New(value), nil, func(key []byte, first byte) bool {
			return first == '"' && scrub.IsCredentialName(string(key))
		}))
	}
	g.mark(subject, value, m)
}

func (g *gatherer) mark(subject string, value []byte, m *marks) {
	if m == nil {
		return
	}
	g.collect(jsonscan.New(value), m)
	if subject != "" {
		g.marked[subject] = g.marked[subject].union(m)
	}
}

// collect notes each string and number under a mark.
func (g *gatherer) collect(s *jsonscan.Scanner, m *marks) {
	switch {
	case m == nil:
	case m.all:
		g.values = append(g.values, s.Texts()...)
	case s.Peek() == '[':
		for i := range s.Array() {
			g.collect(s, m.index(i))
		}
	default:
		for key := range members(s) {
			g.collect(s, m.attr(key))
		}
	}
}

// stateEntry is a resource or an output in a state, undecoded.
type stateEntry struct {
	subject                string // a key of secrets.marked
	value, mask, dependsOn []byte
}

// walkState visits each entry of a state, of its values, or of one of its modules.
func walkState(s *jsonscan.Scanner, visit func(stateEntry)) {
	for key := range members(s) {
		switch string(key) {
		case "values", "root_module":
			walkState(s, visit)
		case "child_modules":
			for range elements(s) {
				walkState(s, visit)
			}
		case "resources":
			for range elements(s) {
				resource := fields(s)
				subject := subjectOf(jsonscan.New(resource["address"]).Bytes())
				visit(stateEntry{subject, resource["values"], resource["sensitive_values"], resource["depends_on"]})
			}
		case "outputs":
			for name := range members(s) {
				output := fields(s)
				visit(stateEntry{subject: outputPrefix + string(name), value: output["value"], mask: output["sensitive"]})
			}
		}
	}
}

// fields reads an object, and leaves its values undecoded.
func fields(s *jsonscan.Scanner) map[string][]byte {
	values := map[string][]byte{}
	for key := range members(s) {
		values[string(key)] = s.Skip()
	}
	return values
}

// subjectOf returns the key in secrets.marked for an address as a plan spells it.
func subjectOf(address []byte) string {
	if parsed, err := target.Parse(string(address)); err == nil {
		return parsed.String()
	}
	return "resource " + string(address)
}

var maskOf = map[string]string{
	"before": "before_sensitive", "after": "after_sensitive", "values": "sensitive_values",
	"config_values": "config_sensitive", "value": "sensitive",
}

// anywhere finds values with masks beside them in a section that a later engine has added.
func (g *gatherer) anywhere(section []byte) {
	at := func(n *node) *jsonscan.Scanner { return jsonscan.New(section[n.offset:]) }
	decode(section, masks{}).any(func(n *node) bool {
		for valueKey, maskKey := range maskOf {
			if value, mask := n.attr(valueKey), n.attr(maskKey); value != nil && mask != nil {
				g.collect(at(value), scanMarks(at(mask), nil, isTrue))
			}
		}
		return false
	})
}
