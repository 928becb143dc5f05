package planner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// withPatternsExpanded returns the request with what its patterns match, and notes that say so.
func (p Planner) withPatternsExpanded(in workspace.Inputs) (Request, diag.List, error) {
	q := p.Request
	m := matcher{Planner: p, in: in}
	targets, err := m.expand(q.TargetPatterns, false)
	if err != nil {
		return q, m.notes, err
	}
	excludes, err := m.expand(q.ExcludePatterns, true)
	if err != nil {
		return q, m.notes, err
	}
	if targets.Len()+excludes.Len() > 0 {
		q.Targets, q.Excludes = q.Targets.Union(targets), q.Excludes.Union(excludes)
	}
	if len(q.ExcludePatterns) > 0 && q.Excludes.Len() == 0 { // all but nothing
		q.ExcludePatterns = nil
		q.All = !selectsPart(q)
	}
	return q, m.notes, nil
}

type matcher struct {
	Planner
	in    workspace.Inputs
	notes diag.List
}

func (m *matcher) expand(patterns []string, excluding bool) (all target.Set, err error) {
	for _, text := range patterns {
		found, err := m.match(text)
		if err != nil {
			return all, err
		}
		literal, notAnAddress := target.Parse(text)
		if notAnAddress == nil && found.prefers(literal) {
			all = all.Union(target.NewSet(literal))
			continue
		}
		if err := m.judge(text, found, excluding); err != nil {
			return all, err
		}
		all = all.Union(found.set)
	}
	return all, nil
}

// matches is what one pattern selects.
type matches struct {
	set target.Set
	// unknown lists the blocks that may have further matches, under keys that only a plan can tell.
	unknown []target.Address
}

// prefers reports whether the * in an address's key is just a character, as it was before there were patterns.
func (found matches) prefers(literal target.Address) bool {
	isWildcardDomain := strings.Contains(literal.String(), `["*.`)
	return isWildcardDomain || found.set.Len()+len(found.unknown) == 0 || found.set.Overlaps(literal)
}

func (m *matcher) judge(text string, found matches, excluding bool) error {
	if len(found.unknown) > 0 && (!m.Request.Destroy || found.set.Len() == 0) { // a destroy takes only what the state has
		d := diag.Errorf(diag.Unproven, "%s is matched against the state alone, as the keys of %s are not known before a plan", text, quote.List(found.unknown, 10)).
			WithFix("name the instances, or the whole block")
		// A new instance would be created although the pattern excludes it, or may be all that it means.
		if excluding || found.set.Len() == 0 && !m.Request.AllowMissing {
			return d
		}
		d.Severity = diag.Warning
		m.notes = append(m.notes, d)
	}
	if found.set.Len() > 0 {
		m.notes = append(m.notes, diag.Notef(diag.PatternMatched, "%s matches %s", text, quote.List(slices.Collect(found.set.All()), 100)))
		return nil
	}
	d := diag.Errorf(diag.TargetNotFound, "%s matches nothing in the configuration or the state", text)
	if !m.Request.AllowMissing {
		return d.WithFix("for a generated list, pass %s", remedy.AllowMissing)
	}
	d.Severity = diag.Warning
	m.notes = append(m.notes, d)
	return nil
}

var keyInPattern = regexp.MustCompile(`\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\]`)

// match selects whole blocks where the pattern has no key, so that it takes new instances and orphans alike.
func (m *matcher) match(text string) (found matches, err error) {
	pattern, err := plan.ParsePattern(text)
	if err != nil {
		return found, err
	}
	ofBlocks, err := plan.ParsePattern(keyInPattern.ReplaceAllString(text, ""))
	if err != nil {
		return found, err
	}
	var declared, candidates []target.Address
	for node := range m.in.Tree.Graph.Nodes(target.Resource, target.Data, target.Module) {
		if address, _ := node.Block.Address(); ofBlocks.Matches(address) {
			declared = append(declared, address)
		}
	}
	if keyInPattern.MatchString(text) {
		root := values.Of(m.in.Tree, m.Setup.Given()).Root()
		spelled, hasWildcard := keysIn(text)
		for block := range target.NewSet(declared...).All() {
			instances, areKnown := instancesOf(root, slices.Collect(block.Steps()), spelled)
			candidates = append(candidates, instances...)
			if !areKnown && (hasWildcard || !slices.ContainsFunc(instances, pattern.Matches)) {
				found.unknown = append(found.unknown, block)
			}
		}
		for object := range m.in.State.Objects(target.Address{}) {
			candidates = append(candidates, object.ID().Address)
		}
		candidates = append(candidates, m.destinations()...)
	} else {
		candidates = declared
		for _, resource := range slices.AppendSeq(m.destinations(), m.in.State.Resources(target.Address{})) {
			candidates = append(candidates, resource.Unkeyed())
		}
	}
	found.set = target.NewSet(slices.DeleteFunc(candidates, func(address target.Address) bool { return !pattern.Matches(address) })...)
	return found, nil
}

// destinations returns where the state's objects move to. A plan may delete one there, so the configuration need not have it.
func (m *matcher) destinations() (addresses []target.Address) {
	for _, route := range moves.Routes(m.in.Tree.Graph, m.in.State) {
		addresses = append(addresses, route.End())
	}
	return addresses
}

// keysIn returns the keys that a pattern spells out, and reports whether another has a * between its quotes.
func keysIn(pattern string) (spelled []target.Key, hasWildcard bool) {
	for _, text := range keyInPattern.FindAllString(pattern, -1) {
		switch address, err := target.Parse("a.b" + text); {
		case err != nil: // [*], which is any key or none
		case strings.Contains(text, "*"):
			hasWildcard = true
		default:
			spelled = append(spelled, address.Last().Key)
		}
	}
	return spelled, hasWildcard
}

// instancesOf lists the instances of the block that steps lead to, and reports whether those are all.
// Where keys are not known, a step without a key stands for them, and a module is taken to have the spelled ones.
func instancesOf(module *eval.Scope, steps []target.Step, spelled []target.Key) (instances []target.Address, areKnown bool) {
	if module == nil {
		return nil, false
	}
	name := steps[0].Name
	if steps[0].Kind != target.Module {
		name = steps[0].Type + "." + name
	}
	block := module.Block(steps[0].Kind, name)
	if block == nil {
		return nil, false
	}
	keys, areKnown := block.Keys()
	if !areKnown {
		keys = []target.Key{{}}
		if len(steps) > 1 {
			keys = append(keys, slices.DeleteFunc(slices.Clone(spelled), block.Lacks)...)
		}
	}
	for _, key := range keys {
		if len(steps) == 1 {
			instances = append(instances, block.Address().WithKey(key))
			continue
		}
		inside, known := instancesOf(block.Child(key), steps[1:], spelled)
		instances = append(instances, inside...)
		areKnown = areKnown && known
	}
	return instances, areKnown
}
