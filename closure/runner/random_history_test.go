package runner_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// history is two ways from one state: a scoped apply and then the rest, and the full apply alone.
type history struct {
	graph            *graph.Graph
	scope            *closure.Scope
	openTofu         bool
	destroy          bool
	committed        bool // the scoped apply wrote the state
	before           *state.State
	full, scopedPlan *plan.Plan
	// independent reports whether an instance does without one of those that its record names.
	independent func(user, used target.Address) bool
	// watches reports whether a trigger by key names that very instance.
	watches func(watcher, trigger target.Address) bool

	scoped, rest, alone applied
}

// applied is what one apply did.
type applied struct {
	planned    []operation
	operations []operation // in the order in which they started
	reads      []operation // of the data sources that had to wait for the apply
	state      *state.State
}

func (a applied) writes(address target.Address) bool {
	return slices.ContainsFunc(a.operations, func(op operation) bool { return op.address == address })
}

func (a applied) records(address target.Address, dependency target.Block) bool {
	return slices.Contains(currentObject(a.state, address).Dependencies(), dependency)
}

type operation struct {
	address target.Address
	action  plan.Action
}

func (o operation) String() string { return fmt.Sprintf("%s %s", o.action, o.address) }

var (
	startOfOperation = regexp.MustCompile(`^(\S+)(?: \(deposed object \w+\))?: (Creating|Modifying|Destroying)\.\.\.`)
	startedActions   = map[string]plan.Action{"Creating": plan.Create, "Modifying": plan.Update, "Destroying": plan.Delete}
)

func operationsIn(log []string) []operation {
	var operations []operation
	for _, line := range log {
		if match := startOfOperation.FindStringSubmatch(line); match != nil {
			operations = append(operations, operation{target.MustParse(match[1]), startedActions[match[2]]})
		}
	}
	return operations
}

func restore(w *enginetest.Workspace, s *state.State) {
	var text strings.Builder
	_, err := s.WriteTo(&text)
	require.NoError(w.T, err)
	w.Write(enginetest.Files{"terraform.tfstate": text.String()})
}

// applyFrom has the engine apply to a state. Its log tells the plan too, which spares a plan and a show.
func applyFrom(w *enginetest.Workspace, from *state.State, options ...string) (applied, error) {
	restore(w, from)
	out, err := w.Try(append([]string{"apply", "-json", "-backup=-"}, options...)...)
	if err != nil {
		return applied{}, fmt.Errorf("%w: %s", err, bytes.Join(regexp.MustCompile(`"@level":"error".*`).FindAll(out, 3), []byte("\n")))
	}
	result := applied{state: stateAt(w.T, w.Path("terraform.tfstate"))}
	var log []string
	for line := range bytes.Lines(out) {
		var event struct {
			Message string `json:"@message"`
			Type    string
			Change  struct {
				Resource struct{ Addr target.Address }
				Action   plan.Action
			}
		}
		require.NoError(w.T, json.Unmarshal(line, &event))
		log = append(log, event.Message)
		change := operation{event.Change.Resource.Addr, event.Change.Action}
		switch {
		case event.Type != "planned_change":
		case change.address.Kind() == target.Resource:
			result.planned = append(result.planned, change)
		case change.action == plan.ReadData:
			result.reads = append(result.reads, change)
		}
	}
	result.operations = operationsIn(log)
	return result, nil
}

func (h history) leftOver() error {
	for _, next := range h.rest.planned {
		if h.scope.Covers(next.address) {
			return fmt.Errorf("the next plan has %v", next)
		}
	}
	return nil
}

func (h history) compare() *divergence {
	spared, err := h.sameReplacements()
	if err != nil {
		return &divergence{"two steps create and delete what one does", err}
	}
	if err := h.sameOrder(); err != nil {
		return &divergence{"two steps delete in the order of one", err}
	}
	if err := h.keepsRecords(); err != nil {
		return &divergence{"a scoped apply records the inherited order", err}
	}
	if err := h.sameState(!spared); err != nil {
		return &divergence{"two steps end in the state that one does", err}
	}
	return nil
}

func (h history) twoSteps() []operation { return slices.Concat(h.scoped.operations, h.rest.operations) }

// sameReplacements also reports whether two steps have rightly spared an object.
func (h history) sameReplacements() (spared bool, err error) {
	surplus := map[operation]int{}
	for _, op := range h.twoSteps() {
		surplus[op]++
	}
	for _, op := range h.alone.operations {
		surplus[op]--
	}
	for op, n := range surplus {
		switch {
		case n == 0, n < 0 && op.action == plan.Update: // the final state shows whether an update was needed
		case n > 0 && op.action == plan.Update && h.replacedOnAGuess(op.address):
		case n < 0 && h.replacedOnAGuess(op.address):
			spared = true
		default:
			return false, fmt.Errorf("they have %+d of %v", n, op)
		}
	}
	return spared, nil
}

// replacedOnAGuess reports whether the full plan may replace an object only for a value that it does not know yet.
func (h history) replacedOnAGuess(address target.Address) bool {
	change, _ := h.full.Change(target.Object{Address: address})
	if h.scope.Covers(address) || !change.Action().Replaces() {
		return false
	}
	if change.Reason() != plan.ReasonTriggered {
		return change.Reason() == plan.ReasonCannotUpdate && !change.After().Attr("triggers_replace").WhollyKnown()
	}
	// A trigger outside the scope gets its chance in the second step. One inside has had it.
	for e := range h.graph.Dependencies(address.Block()) {
		for trigger := range h.scopedPlan.Mutations() {
			isWatched := e.Kind == graph.ReplaceTriggeredBy && trigger.Address().Block() == e.To && trigger.Address().Parent() == address.Parent()
			changes := trigger.Action() == plan.Update || trigger.Action().Replaces()
			keepsID := e.Watches == "id" && trigger.Action() == plan.Update
			if isWatched && changes && !keepsID && h.watches(address, trigger.Address()) {
				return false
			}
		}
	}
	return true
}

// sameOrder compares the pairs whose order the engine decides: the halves of a
// replacement, and a delete and whatever is done to an object that depended on it.
func (h history) sameOrder() error {
	twoSteps := h.twoSteps()
	for i, deletion := range h.alone.operations {
		deletedAt := slices.Index(twoSteps, deletion)
		if deletion.action != plan.Delete || deletedAt < 0 {
			continue
		}
		for k, other := range h.alone.operations {
			otherAt := slices.Index(twoSteps, other)
			if k == i || otherAt < 0 || other.address != deletion.address && !h.dependedOn(other.address, deletion.address) {
				continue
			}
			deletedInScope, otherInScope := deletedAt < len(h.scoped.operations), otherAt < len(h.scoped.operations)
			if deletedInScope != otherInScope && !h.orderSpansSteps(deletion, other) {
				continue
			}
			if (k < i) == (otherAt < deletedAt) {
				continue
			}
			// The state records blocks, so one apply also orders the instances that have nothing to do with each other.
			isOwnOrder := deletedInScope == otherInScope
			hasKeys := deletion.address != deletion.address.Unkeyed()
			if isOwnOrder || !hasKeys || !h.independent(other.address, deletion.address) {
				return fmt.Errorf("%v and %v have changed places", deletion, other)
			}
		}
	}
	return nil
}

// orderSpansSteps reports whether a scope must take in a dependent to keep its place before a delete.
// Other dependents are only named as stale.
func (h history) orderSpansSteps(deletion, other operation) bool {
	if h.destroy {
		return true
	}
	change, _ := h.full.Change(target.Object{Address: deletion.address})
	if change.Action().Replaces() {
		node, _ := h.graph.Node(other.address.Block())
		_, stillDepends := h.graph.ShortestPath(other.address.Block(), deletion.address.Block())
		return node.CreateBeforeDestroy && stillDepends
	}
	return currentObject(h.before, deletion.address).CreateBeforeDestroy() && currentObject(h.before, other.address).CreateBeforeDestroy()
}

func (h history) dependedOn(user, used target.Address) bool {
	for _, address := range []target.Address{user, used} {
		change, _ := h.full.Change(target.Object{Address: address})
		if _, moved := change.PreviousAddress(); moved { // the recorded names no longer match
			return false
		}
	}
	// A destroy refreshes first, which drops the dependencies that the configuration no longer has.
	_, declared := h.graph.Node(user.Block())
	if _, stillDepends := h.graph.ShortestPath(user.Block(), used.Block()); h.destroy && declared && !stillDepends {
		return false
	}
	inOtherInstance := user.Block().Module() == used.Block().Module() && user.Parent() != used.Parent()
	return !inOtherInstance && slices.Contains(currentObject(h.before, user).Dependencies(), used.Block())
}

// currentObject returns the zero Object if the state has none at exactly that address.
func currentObject(s *state.State, address target.Address) state.Object {
	for object := range s.Objects(address) {
		if object.ID() == (target.Object{Address: address}) {
			return object
		}
	}
	return state.Object{}
}

// hasRightRecord accepts what the configuration implies too, since OpenTofu drops the record in some updates.
func (h history) hasRightRecord(object state.Object) bool {
	address := object.ID().Address
	_, implied := h.graph.CreateBeforeDestroy(address.Block())
	recorded := object.CreateBeforeDestroy()
	return address.Kind() != target.Resource || recorded == implied || recorded == currentObject(h.alone.state, address).CreateBeforeDestroy()
}

// keepsRecords looks between the steps, since any full apply mends the record of what is still declared.
func (h history) keepsRecords() error {
	if h.destroy || !h.committed {
		return nil
	}
	for object := range h.scoped.state.Objects(target.Address{}) {
		if !h.scope.Covers(object.ID().Address) {
			continue
		}
		if !h.hasRightRecord(object) {
			return fmt.Errorf("%s has the wrong record", object)
		}
		known := currentObject(h.before, object.ID().Address).Dependencies()
		change, _ := h.scopedPlan.Change(object.ID())
		if _, moved := change.PreviousAddress(); moved || !object.CreateBeforeDestroy() {
			continue
		}
		for _, dependency := range object.Dependencies() {
			address, _ := dependency.Address()
			for heir := range h.scoped.state.Objects(address) {
				if slices.Contains(known, dependency) || h.hasRightRecord(heir) {
					continue
				}
				if !h.isOnlyNamed(object.ID().Address, heir.ID().Address) {
					return fmt.Errorf("%s has not handed the record to %s", object, heir)
				}
			}
		}
	}
	return nil
}

// isOnlyNamed reports whether a record names the block of an object that the user does without:
// another instance, or what only a module with keys leads to. That object gets its record from its own users.
// Seeds 2300289, 2500442 and 2600850 need it.
func (h history) isOnlyNamed(user, used target.Address) bool {
	if inOtherModuleInstances(user, used) {
		return true
	}
	path, _ := h.graph.ShortestPath(user.Block(), used.Block())
	crossesKeys := slices.ContainsFunc(path, func(e graph.Edge) bool {
		call, _ := h.graph.Node(e.To.Module().Block())
		return call.Repetition != graph.Single && !e.To.Module().Contains(user.Block().Module())
	})
	return (used != used.Unkeyed() || crossesKeys) && h.independent(user, used)
}

// sameState cannot compare values, which derive from random ids, but can compare which have changed.
func (h history) sameState(compareValues bool) error {
	want, got := h.describe(h.alone.state, compareValues), h.describe(h.rest.state, compareValues)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if want[name] != got[name] {
			return fmt.Errorf("%s is %q, and not %q", name, got[name], want[name])
		}
	}
	for object := range h.rest.state.Objects(target.Address{}) {
		if !h.hasRightRecord(object) && !h.droppedByTheFullApply(object) {
			return fmt.Errorf("%s has the wrong create_before_destroy record", object)
		}
	}
	return nil
}

func (h history) describe(s *state.State, withValues bool) map[string]string {
	descriptions := map[string]string{"the list of outputs": fmt.Sprint(slices.Sorted(s.Outputs()))}
	existing := map[target.Block]bool{}
	for resource := range s.Resources(target.Address{}) {
		existing[resource.Block()] = true
	}
	for object := range s.Objects(target.Address{}) {
		// The engines list what was deleted in the same apply too.
		dependencies := slices.DeleteFunc(object.Dependencies(), func(b target.Block) bool {
			return !existing[b] || h.dependencyDroppedByAFullApply(object, b) || h.keptByTheFullApply(object, b) || h.onlyThroughTheGone(object, b, existing)
		})
		slices.SortFunc(dependencies, target.Block.Compare)
		description := fmt.Sprintf("provider %v, tainted %t", object.Provider(), object.Tainted())
		if object.ID().Address.Kind() == target.Resource {
			description += fmt.Sprint(", dependencies ", dependencies)
		}
		if withValues {
			unchanged := object.Fingerprint() == currentObject(h.before, object.ID().Address).Fingerprint()
			description += fmt.Sprint(", unchanged ", unchanged)
		}
		descriptions[object.String()] = description
	}
	return descriptions
}
