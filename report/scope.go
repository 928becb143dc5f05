package report

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// everything stands for the root address.
const everything = "*"

// scope is a closure, as text.
type scope struct {
	Write           []string     `json:"write"`
	Read            []string     `json:"read"`
	Validation      []string     `json:"validation"`
	Size            closure.Size `json:"size,omitzero"`
	Excluded        []string     `json:"excluded,omitempty"`
	Widened         []widening   `json:"widened,omitempty"`
	StaleDependents []string     `json:"stale_dependents,omitempty"`
	StaleOutputs    []string     `json:"stale_outputs,omitempty"`

	// computed is nil for a spec. It is asked only about members that are shown, since chains can be long.
	computed       *closure.Scope
	edgesExplained int
}

// widening is something that was added to the scope for safety.
type widening struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`

	cause closure.Cause
}

func names[T interface{ String() string }](members iter.Seq[T]) []string {
	all := []string{}
	for member := range members {
		all = append(all, cmp.Or(member.String(), everything))
	}
	return all
}

func newScope(computed *closure.Scope, spec *closure.Spec) *scope {
	if computed == nil && spec == nil {
		return nil
	}
	if computed == nil {
		return scopeOfSpec(spec)
	}
	dependents, outputs := computed.Stale()
	s := &scope{
		Write:           names(computed.Write().All()),
		Read:            names(computed.Read().All()),
		Size:            computed.Size(),
		Excluded:        names(computed.Excluded().All()),
		Validation:      names(computed.Validation()),
		StaleDependents: names(dependents.All()),
		StaleOutputs:    outputs,
		computed:        computed,
	}
	for address, reason := range computed.Widenings() {
		s.Widened = append(s.Widened, widening{address.String(), reason.String(), reason.Cause})
	}
	return s
}

func scopeOfSpec(spec *closure.Spec) *scope {
	s := &scope{
		Write:      names(spec.Write.All()),
		Read:       names(spec.Read.All()),
		Size:       spec.Size,
		Excluded:   names(spec.Excluded.All()),
		Validation: names(slices.Values(spec.Validation)),
	}
	for _, address := range slices.SortedFunc(maps.Keys(spec.Widened), target.Address.Compare) {
		reason := closure.Reason{Cause: spec.Widened[address]}
		s.Widened = append(s.Widened, widening{address.String(), reason.String(), reason.Cause})
	}
	return s
}

func (s *scope) isEverything() bool { return slices.Contains(s.Write, everything) }

// scopeSet is one list of a scope, as people are shown it.
type scopeSet struct {
	title   string
	members []scopeMember
	// instances is how many those select, if that is known.
	instances int
}

// size is in instances, where a member may be a whole resource or module.
func (set scopeSet) size() int { return max(set.instances, len(set.members)) }

type scopeMember struct{ name, reason, chain string }

// scopeSets are the lists of a scope.
type scopeSets struct{ write, excluded, widened, read, validation, staleDependents, staleOutputs scopeSet }

// sets explains the first few members of each set, if verbose with their whole chains.
func (s *scope) sets(few int, verbose bool) scopeSets {
	const maxExplained = 1000
	members := func(names []string, explained int) []scopeMember {
		all := mapped(names, func(name string) scopeMember { return scopeMember{name: name} })
		for i := range min(len(all), explained, maxExplained) {
			all[i] = s.explain(names[i], verbose)
		}
		return all
	}
	explainedBlocks := 0
	if verbose {
		explainedBlocks = few
	}
	widened := mapped(s.Widened, func(w widening) scopeMember {
		return scopeMember{name: w.Address, reason: closure.Reason{Cause: w.cause}.String()}
	})
	return scopeSets{
		write:           scopeSet{"Resources that this run may change", members(s.Write, few), s.Size.Write},
		excluded:        scopeSet{"Excluded instances", members(s.Excluded, 0), 0},
		widened:         scopeSet{"Widened for safety", widened, 0},
		read:            scopeSet{"Dependencies that it only reads", members(s.Read, few), s.Size.Read},
		validation:      scopeSet{"Variables, locals and other blocks that it loads", members(s.Validation, explainedBlocks), 0},
		staleDependents: scopeSet{"Dependents that may be left stale", members(s.StaleDependents, 0), 0},
		staleOutputs:    scopeSet{"Outputs that may be left stale", members(s.StaleOutputs, 0), 0},
	}
}

// explain finds the reason for a member. A chain is as long as the closure is deep,
// so explaining all of a deep one would take quadratic time, and it gives up.
func (s *scope) explain(name string, verbose bool) scopeMember {
	const maxEdges = 50_000
	member := scopeMember{name: name}
	if s.computed == nil || name == everything || s.edgesExplained > maxEdges {
		return member
	}
	var block target.Block
	var reason closure.Reason
	if address, err := target.Parse(name); err == nil {
		block, reason = address.Block(), s.computed.Why(address)
	}
	if reason.Cause == "" {
		block, _ = target.ParseBlock(name) // a member that is no address is a block
		reason = s.computed.WhyBlock(block)
	}
	s.edgesExplained += len(reason.Path)
	switch {
	case len(reason.Path) > 0:
		member.reason = relation(block, reason.Path)
	case reason.Cause != "":
		member.reason = closure.Reason{Cause: reason.Cause, Detail: reason.Detail}.String()
	}
	if verbose && len(reason.Path) > 1 {
		member.chain = reason.Path.String()
	}
	return member
}

func isStored(b target.Block) bool { return b.Kind() == target.Resource || b.Kind() == target.Data }

// relation sums a chain up by the resource that is nearest to the member, which
// has a reason of its own, and the most telling block between the two.
func relation(block target.Block, chain graph.Path) string {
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
