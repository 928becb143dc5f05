package plan

import (
	"slices"
	"strings"
)

// Action is what a plan does to one object. Later releases may add actions.
type Action string

// The actions.
const (
	NoOp             Action = "no-op"
	Create           Action = "create"
	ReadData         Action = "read" // the name Read is the function's
	Update           Action = "update"
	Delete           Action = "delete"
	DeleteThenCreate Action = "delete-then-create"
	CreateThenDelete Action = "create-then-delete"
	Forget           Action = "forget" // dropped from the state, and left in place
	CreateThenForget Action = "create-then-forget"
	ForgetThenCreate Action = "forget-then-create"
	Open             Action = "open"    // OpenTofu opens an ephemeral resource
	Unknown          Action = "unknown" // anything else, which counts as a mutation
)

var knownActions = []Action{
	NoOp, Create, ReadData, Update, Delete, DeleteThenCreate, CreateThenDelete, Forget, CreateThenForget, ForgetThenCreate, Open,
}

func classify(words []string) Action {
	const then = "-then-"
	action := Action(strings.Join(words, then))
	if !action.Known() || strings.Contains(words[0], then) {
		return Unknown
	}
	return action
}

// Known reports whether this release knows what the action does.
func (a Action) Known() bool { return slices.Contains(knownActions, a) }

// Destroys reports whether the action deletes an object, alone or as half of
// a replacement. An action that is not [Action.Known] may do so too.
func (a Action) Destroys() bool {
	return a == Delete || a == DeleteThenCreate || a == CreateThenDelete
}

// Replaces reports whether a new object takes the place of an old one, which
// is either deleted or forgotten.
func (a Action) Replaces() bool {
	return a == DeleteThenCreate || a == CreateThenDelete || a == CreateThenForget || a == ForgetThenCreate
}

// Forgets reports whether an object leaves the state without being deleted.
func (a Action) Forgets() bool {
	return a == Forget || a == CreateThenForget || a == ForgetThenCreate
}

// Mutates reports whether the action is anything but [NoOp], [ReadData] or [Open].
func (a Action) Mutates() bool { return a != NoOp && a != ReadData && a != Open }

// Effect is an action in the simple view.
type Effect string

// The effects.
const (
	Created  Effect = "create"
	Updated  Effect = "update"
	Deleted  Effect = "delete"
	Replaced Effect = "replace"
)

// Effect returns the action in the simple view, or "" if it has no place there.
func (a Action) Effect() Effect {
	switch {
	case a.Replaces():
		return Replaced
	case a == Create, a == Update, a == Delete:
		return Effect(a)
	}
	return ""
}

// Reason is the engine's own action_reason, such as "replace_because_cannot_update", or "" if it gave none.
type Reason string

// The reasons that name a cause outside the object's arguments.
const (
	reasonTainted           Reason = "replace_because_tainted"
	reasonRequested         Reason = "replace_by_request"
	reasonTriggered         Reason = "replace_by_triggers"
	reasonDependencyPending Reason = "read_because_dependency_pending"
)
