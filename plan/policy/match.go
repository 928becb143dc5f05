package policy

import (
	"path"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

var typePattern = regexp.MustCompile(`^[\pL\pM\pN_*-]+$`)

// subject is one thing that rules judge.
type subject struct {
	plan.Entry
	classes []Action
	// guard is the class that a rule must name before it can let the subject pass.
	guard Action
	// reason says for people what happens to it.
	reason string
}

func subjectOf(e plan.Entry) subject {
	s := subject{Entry: e, reason: "it is " + string(e.Action) + "d"}
	for class, applies := range map[Action]bool{
		Create: e.Action == plan.Create, Update: e.Action == plan.Update, Delete: e.Action == plan.Delete,
		Replace: e.Action.Replaces(), Destroy: e.Action.Destroys(), Forget: e.Action.Forgets(),
	} {
		if applies {
			s.classes = append(s.classes, class)
		}
	}
	switch {
	case !e.Action.Known():
		s.guard, s.classes, s.reason = Unknown, []Action{Unknown}, "it has an action that this release does not know"
	case e.Action.Replaces():
		s.reason = "it is replaced (" + string(e.Action) + ")"
	case e.Action == plan.Forget:
		s.reason = "it is forgotten"
	}
	return s
}

// parts splits a change into what is judged separately, so that a rule that
// allows moves does not allow a replacement that also moves.
func parts(e plan.Entry) []subject {
	var all []subject
	if e.Action.Mutates() {
		all = append(all, subjectOf(e))
	}
	if !e.PreviousAddress.IsRoot() {
		all = append(all, subject{Entry: e, classes: []Action{Move}, reason: "it is moved from " + e.PreviousAddress.String()})
	}
	if e.Importing {
		all = append(all, subject{Entry: e, classes: []Action{Import}, reason: "it is imported"})
	}
	return all
}

// addresses returns where the subject is and, if it moves, where it was.
func (s subject) addresses() []target.Address {
	if s.PreviousAddress.IsRoot() {
		return []target.Address{s.Address}
	}
	return []target.Address{s.Address, s.PreviousAddress}
}

// selects reports whether m matches s at one of its addresses.
func (m Match) selects(s subject) bool {
	if len(m.Actions) > 0 && !slices.ContainsFunc(s.classes, func(class Action) bool { return slices.Contains(m.Actions, class) }) {
		return false
	}
	return slices.ContainsFunc(s.addresses(), m.covers)
}

func (m Match) covers(address target.Address) bool {
	if address.IsRoot() { // the plan as a whole
		return len(m.Addresses)+len(m.Types) == 0
	}
	matches := func(p plan.Pattern) bool { return p.Matches(address) }
	hasType := func(pattern string) bool {
		ok, _ := path.Match(pattern, address.Last().Type) // Validate has checked the pattern
		return ok
	}
	return (len(m.Types) == 0 || slices.ContainsFunc(m.Types, hasType)) &&
		(len(m.Addresses) == 0 || slices.ContainsFunc(m.Addresses, matches)) && !slices.ContainsFunc(m.Except, matches)
}

// judges reports whether the rule has a say on s. Only a denial reaches a
// guarded subject without naming its class.
func (r Rule) judges(s subject) bool {
	if s.guard != "" && r.Effect != Deny && !slices.Contains(r.Actions, s.guard) {
		return false
	}
	return r.selects(s)
}
