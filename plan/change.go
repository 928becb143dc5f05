package plan

import (
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// delta is the format's "change" object. Its values stay undecoded.
type delta struct {
	plan   *Plan
	action Action
	words  []string
	// subject is its key in secrets.marked.
	subject string

	before, after, afterUnknown     []byte
	beforeSensitive, afterSensitive []byte
	replacePaths, importing         []byte
}

// Action returns the classified action.
func (d delta) Action() Action { return d.action }

// Actions returns the engine's own list of actions.
func (d delta) Actions() []string { return slices.Clone(d.words) }

// Change is what a plan does to one object.
type Change struct {
	delta
	object   target.Object
	previous target.Address
	provider string
	reason   Reason
}

// Object returns the object, which may be a deposed one.
func (c Change) Object() target.Object { return c.object }

// Address returns the address of the object's instance.
func (c Change) Address() target.Address { return c.object.Address }

// Type returns the resource type.
func (c Change) Type() string { return c.object.Address.Last().Type }

// Provider returns the provider's name as the plan gives it.
func (c Change) Provider() string { return c.provider }

// Reason returns why the engine chose the action.
func (c Change) Reason() Reason { return c.reason }

// PreviousAddress returns where the object moves from, if it moves.
func (c Change) PreviousAddress() (target.Address, bool) { return c.previous, c.moved() }

func (c Change) moved() bool { return !c.previous.IsRoot() }

// Importing reports whether the object is imported.
func (c Change) Importing() bool { return c.importing != nil }

// Mutates reports whether a managed object is changed, moved or imported, or
// anything has an action that is not known. A data source that is read or
// dropped, and an ephemeral resource that is opened, are not mutations.
func (c Change) Mutates() bool {
	if !c.action.Mutates() && !c.moved() && !c.Importing() {
		return false
	}
	return c.managed() || !c.action.Known()
}

func (c Change) managed() bool { return c.object.Address.Kind() == target.Resource }

// String returns the action and the object.
func (c Change) String() string { return string(c.action) + " " + c.object.String() }

// Output is what a plan does to one output of the root module.
type Output struct {
	delta
	name string
}

// Name returns the output's name.
func (o Output) Name() string { return o.name }

// String returns the action and the output.
func (o Output) String() string { return string(o.action) + " output." + o.name }

// Deferred is a change that was put off to a later plan. Where its instance
// keys are not known yet, its address has none, and so selects them all. For
// an invocation that was put off, Change has the action's address and is [Unknown].
type Deferred struct {
	Change Change
	Reason string // the engine's own, such as instance_count_unknown
}

// Invocation is one run of a provider's action.
type Invocation struct {
	Address target.Address `json:"address"`
	// Trigger is the resource whose change runs it, or the root for -invoke.
	Trigger target.Address `json:"trigger,omitzero"`
	Event   string         `json:"event,omitempty"` // the engine's own, such as AfterCreate

	config *delta
}

// CheckStatus is the engine's own verdict on a check: "pass", "fail", "error" or "unknown".
type CheckStatus string

// Check is the result of the conditions on one resource instance, output,
// variable or check block.
type Check struct {
	plan   *Plan
	result checkResult
}

// Subject returns what was checked, as the engine displays it.
func (c Check) Subject() string { return c.result.Address.Display }

// Status returns the verdict.
func (c Check) Status() CheckStatus { return c.result.Status }

// String returns the subject and the verdict.
func (c Check) String() string { return c.Subject() + ": " + string(c.Status()) }
