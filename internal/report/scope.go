package report

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// maxExplained bounds the work for one set, since a chain is as long as the closure is deep.
const maxExplained = 1000

// scopeSet is one list of a scope, as people are shown it.
type scopeSet struct {
	name, gloss string
	minor       bool // its size says enough
	members     []scopeMember
}

type scopeMember struct{ name, reason, chain string }

func isRoot(selector string) bool { return selector == "*" || selector == "" }

func (set scopeSet) everything() bool {
	return slices.ContainsFunc(set.members, func(m scopeMember) bool { return isRoot(m.name) })
}

func (set scopeSet) title() string {
	if set.gloss == "" {
		return set.name
	}
	return set.name + ": " + set.gloss
}

// sets returns those that have members. The first few of each are explained, if full with their whole chains.
func (s *Scope) sets(few int, full bool) []scopeSet {
	few = min(few, maxExplained)
	members := func(names []string, explained int) []scopeMember {
		all := make([]scopeMember, len(names))
		for i, name := range names {
			if all[i].name = name; i >= explained || s.Why == nil || isRoot(name) {
				continue
			}
			cause, chain := s.Why(name)
			if all[i].reason = cause; len(chain) > 0 {
				all[i].reason = relation(name, chain)
			}
			if full && len(chain) > 1 {
				all[i].chain = chain.String()
			}
		}
		return all
	}
	widened := make([]scopeMember, len(s.Widened))
	for i, w := range s.Widened {
		widened[i] = scopeMember{name: w.Address, reason: w.Reason}
		if i < few && s.Why != nil {
			if cause, chain := s.Why(w.Address); len(chain) > 0 {
				widened[i].reason = cause // the chain is beside it in the writable scope
			}
		}
	}
	return slices.DeleteFunc([]scopeSet{
		{name: "Writable scope", gloss: "what this run may change, not what it will", members: members(s.Write, few)},
		{name: "Widened for safety", members: widened},
		{name: "Read only", members: members(s.Read, few)},
		{name: "Loaded for validation", minor: true, members: members(s.Validation, map[bool]int{true: few}[full])},
		{name: "Dependents that may be left stale", members: members(s.StaleDependents, 0)},
		{name: "Outputs that may be left stale", members: members(s.StaleOutputs, 0)},
	}, func(set scopeSet) bool { return len(set.members) == 0 })
}

func isStored(b target.Block) bool { return b.Kind() == target.Resource || b.Kind() == target.Data }

// relation sums a chain up by the resource that is nearest to the member, which
// has a reason of its own, and the most telling block between the two.
func relation(member string, chain graph.Path) string {
	block, _ := target.ParseBlock(member)
	if address, err := target.Parse(member); err == nil && block != chain[len(chain)-1].To {
		block = address.Block()
	}
	if block == chain[len(chain)-1].To {
		start := len(chain) - 1
		for start > 0 && !isStored(chain[start].From) {
			start--
		}
		return phrase(chain[start:], "read by ", "needed by ", chain[start].From)
	}
	end := 0
	for end < len(chain)-1 && !isStored(chain[end].To) {
		end++
	}
	return phrase(chain[:end+1], "reads ", "depends on ", chain[end].To)
}

func phrase(chain graph.Path, reads, depends string, other target.Block) string {
	for _, e := range chain {
		switch e.Kind {
		case graph.State:
			return depends + other.String() + ", as recorded in the state"
		case graph.DependsOn, graph.ReplaceTriggeredBy:
			return depends + other.String() + ", by " + string(e.Kind) + place(e)
		case graph.Provider:
			if len(chain) > 1 {
				return depends + other.String() + ", via " + e.To.String()
			}
		}
	}
	if len(chain) == 1 {
		if chain[0].Kind != graph.Reference {
			reads = depends
		}
		return reads + other.String() + place(chain[0])
	}
	// The outermost block is the one that the user most likely wrote.
	depth := func(e graph.Edge) int { return len(slices.Collect(e.From.Module().Steps())) }
	via := slices.MinFunc(chain[1:], func(a, b graph.Edge) int { return depth(a) - depth(b) })
	return reads + other.String() + ", via " + via.From.String()
}

func place(e graph.Edge) string {
	if e.Range.IsZero() {
		return ""
	}
	return " (" + e.Range.String() + ")"
}
