package closure

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func (b *builder) checkSelectors() {
	for _, address := range slices.Concat(slices.Collect(b.request.Targets.All()), slices.Collect(b.request.Excludes.All())) {
		const maxErrors = 1000 // a generated list may have a million
		if len(b.unmatched) == maxErrors && !b.request.AllowMissing {
			b.report(diag.Errorf(diag.TargetNotFound, "the selectors from %s on were not checked", address))
			break
		}
		switch kind := address.Kind(); {
		case kind == target.Ephemeral || kind == target.Action:
			b.report(diag.Errorf(diag.Usage, "%s has no objects in the state, so it cannot be selected", address).
				About(address).WithFix("select a resource that uses it"))
		case !b.mayMatch(address) || b.learned.absent[address]:
			b.report(b.notFound(address, nil, len(b.unmatched)))
			b.unmatched[address] = true
		}
	}
	for _, block := range b.request.Blocks {
		if !b.declares(block) {
			b.report(diag.Errorf(diag.TargetNotFound, "%s is not declared", block).About(block))
		}
	}
}

// mayMatch reports whether a selector can select anything. Whether an
// instance that the state lacks will exist is only known after a plan.
func (b *builder) mayMatch(address target.Address) bool {
	// The state comes late, since it is the slowest to ask.
	if address.IsRoot() || b.mayBeConfigured(address) || b.inState(address) {
		return true
	}
	return slices.ContainsFunc(b.routes(), func(route moves.Route) bool { return slices.ContainsFunc(route, address.Contains) })
}

func (b *builder) mayBeConfigured(address target.Address) bool {
	if b.request.Config == nil {
		return false
	}
	for at := address; !at.IsRoot(); at = at.Parent() {
		node, declared := b.graph.Node(at.Block())
		if key := at.Last().Key; !declared || !key.IsZero() && !fits(key, node.Repetition) {
			return false
		}
	}
	if !isKeyed(address) || !b.request.Destroy {
		return true
	}
	// A destroy's plan shows no new instances. A mistyped exclusion must not pass, so the key has to be known.
	mayHave, isKnown := b.configures(address)
	return mayHave && isKnown
}

func (s *Scope) configures(selector target.Address) (mayHave, isKnown bool) {
	if s.model == nil {
		return false, false
	}
	return s.model.Configures(selector)
}

// notFound describes a selector that matches nothing. Searching for near
// matches reads every address, so only the first few errors get them.
func (s *Scope) notFound(address target.Address, planned []target.Address, earlier int) diag.Diagnostic {
	const maxSearches = 10
	d := diag.Errorf(diag.TargetNotFound, "%s matches nothing in the configuration or the state", address).About(address)
	if s.request.Destroy {
		d.Summary = address.String() + " matches nothing that could be destroyed"
		if mayHave, _ := s.configures(address); mayHave {
			d.Code, d.Detail = diag.Unproven, "The state lacks it, and its block's keys are not known before a plan."
		}
	}
	if s.request.AllowMissing {
		d.Severity = diag.Warning
		return d
	}
	if earlier < maxSearches {
		for _, near := range s.nearMatches(address, planned) {
			d = d.WithFix("did you mean %s?", quote.Shell(near.String()))
		}
	}
	return d.WithFix("for a generated list, pass %s", remedy.AllowMissing)
}

func (s *Scope) nearMatches(wanted target.Address, candidates []target.Address) []target.Address {
	const maxMatches = 3
	candidates = slices.Clone(candidates)
	for node := range s.graph.Nodes(target.Resource, target.Data, target.Module) {
		candidates = append(candidates, addressOf(node.Block))
	}
	candidates = slices.AppendSeq(candidates, s.request.State.Resources(target.Address{}))
	for _, instance := range s.storedIn(wanted.Unkeyed()) {
		for !instance.IsRoot() && instance.Block() != wanted.Block() {
			instance = instance.Parent()
		}
		candidates = append(candidates, instance)
	}
	text := wanted.String()
	limit := max(2, len(text)/5)
	distances := map[target.Address]int{}
	for _, candidate := range candidates {
		distance := limit + 1
		if other := candidate.String(); max(len(other)-len(text), len(text)-len(other)) <= limit {
			distance = levenshtein.Distance(strings.ToLower(text), strings.ToLower(other), nil)
		}
		if candidate.Block().Name() == wanted.Block().Name() { // the same name, in another module or with another key
			distance = min(distance, limit)
			if wanted.Parent().Unkeyed().Contains(candidate) && !wanted.Parent().IsRoot() {
				distance = min(distance, 1)
			}
		}
		if distance <= limit && candidate != wanted {
			distances[candidate] = distance
		}
	}
	near := slices.SortedFunc(maps.Keys(distances), func(a, b target.Address) int { return cmp.Or(distances[a]-distances[b], a.Compare(b)) })
	return near[:min(len(near), maxMatches)]
}

// absentTargets returns the targets whose instance keys do not exist, with those that are known already.
func (s *Scope) absentTargets(p *plan.Plan) (map[target.Address]bool, diag.List) {
	if s.request.Destroy { // mayMatch has been exact
		return s.learned.absent, nil
	}
	var mayChange []target.Address
	for address := range s.request.Targets.All() {
		_, selected := s.seeds[address]
		if !selected || !isKeyed(address) || s.inState(address) {
			continue
		}
		// A plan does not list the data sources that it has read.
		isManaged := func(b target.Block) bool { return b.Kind() == target.Resource }
		if slices.ContainsFunc(s.blocksIn(address), isManaged) {
			mayChange = append(mayChange, address)
		}
	}
	if len(mayChange) == 0 {
		return s.learned.absent, nil
	}
	var addresses []target.Address
	for change := range p.Changes() {
		addresses = append(addresses, change.Address())
	}
	planned := target.NewSet(addresses...)
	absent := map[target.Address]bool{}
	maps.Copy(absent, s.learned.absent)
	var problems diag.List
	for _, address := range mayChange {
		if !planned.Overlaps(address) {
			absent[address] = true
			problems = append(problems, s.notFound(address, addresses, len(problems)))
		}
	}
	return absent, problems
}
