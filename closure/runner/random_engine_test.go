package runner_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// This file has the engine plan and apply on its own, and reads what it has done.

// fullPlanFile lies outside the repository.
const fullPlanFile = "../../full.tfplan"

// savePlan asks for the JSON log, since an engine takes longer to draw a plan for people.
func savePlan(w *enginetest.Workspace, options ...string) error {
	out, err := w.Try(append([]string{"plan", "-json", "-out=" + w.Path(fullPlanFile)}, options...)...)
	if err != nil {
		return engineError(err, out)
	}
	return nil
}

func savedPlan(w *enginetest.Workspace) (*plan.Plan, error) {
	out, err := w.Try("show", "-json", w.Path(fullPlanFile))
	if err != nil {
		return nil, engineError(err, out)
	}
	return plan.Parse(out)
}

func tryPlan(w *enginetest.Workspace, options ...string) (*plan.Plan, error) {
	if err := savePlan(w, options...); err != nil {
		return nil, err
	}
	return savedPlan(w)
}

var errorInLog = regexp.MustCompile(`("@level":"error"|Error: ).*`)

func engineError(exit error, log []byte) error {
	return fmt.Errorf("%w: %s", exit, bytes.Join(errorInLog.FindAll(log, 3), []byte("\n")))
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
		return applied{}, engineError(err, out)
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

// currentObject returns the zero Object if the state has none at exactly that address.
func currentObject(s *state.State, address target.Address) state.Object {
	for object := range s.Objects(address) {
		if object.ID() == (target.Object{Address: address}) {
			return object
		}
	}
	return state.Object{}
}

// instancesIn lists the data sources too, which a state's inventory leaves out.
func instancesIn(states ...*state.State) (addresses []target.Address) {
	for _, s := range states {
		for object := range s.Objects(target.Address{}) {
			addresses = append(addresses, object.ID().Address)
		}
	}
	slices.SortFunc(addresses, target.Address.Compare)
	return slices.Compact(addresses)
}
