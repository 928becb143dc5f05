package scenario

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

const deposedMark = " (deposed)"

// Observed is a plan in the form of expected.json, without what changes nothing.
type Observed struct {
	Changes, Outputs, Moved map[string]string
	Importing               []string
}

// Observe reduces a plan.
func Observe(p *plan.Plan) Observed {
	o := Observed{Changes: map[string]string{}, Outputs: map[string]string{}, Moved: map[string]string{}}
	for change := range p.Mutations() {
		name := change.Address().String()
		if change.Object().Deposed != "" {
			name += deposedMark
		}
		o.Changes[name] = strings.Join(change.Actions(), ",")
		if previous, moved := change.PreviousAddress(); moved {
			o.Moved[name] = previous.String()
		}
		if change.Importing() {
			o.Importing = append(o.Importing, name)
		}
	}
	for output := range p.Outputs() {
		o.Outputs[output.Name()] = strings.Join(output.Actions(), ",")
	}
	slices.Sort(o.Importing)
	o.Changes, o.Outputs = mutations(o.Changes), mutations(o.Outputs)
	return o
}

func mutations(actions map[string]string) map[string]string {
	kept := map[string]string{}
	for name, action := range actions {
		if action != "no-op" && action != "read" && action != "open" {
			kept[name] = action
		}
	}
	return kept
}

// InFull returns what the full plan does.
func (e Expected) InFull() Observed {
	o := Observed{mutations(e.Full), mutations(e.FullOutputs), map[string]string{}, e.FullImporting}
	maps.Copy(o.Moved, e.FullMoved)
	return o
}

// MustRefuse reports whether the scoped plan has to fail.
func (s Scenario) MustRefuse(engine string) bool {
	return s.Refuse || s.Expected[engine].TargetedError != "" && s.Expected[engine].FullError != ""
}

// Untouchable returns the resources that must stay out of the scope.
func (s Scenario) Untouchable() target.Set {
	var addresses []target.Address
	for _, name := range s.Unrelated {
		if !slices.Contains(s.MayWiden, name) {
			addresses = append(addresses, target.MustParse(name))
		}
	}
	return target.NewSet(addresses...)
}

// Judge checks a scoped plan against what the engine was seen to do.
func (s Scenario) Judge(t testing.TB, engine string, scope *closure.Scope, p *plan.Plan) {
	t.Helper()
	e, got := s.Expected[engine], Observe(p)
	oracle := e.InFull()
	if e.FullError != "" {
		oracle = Observed{mutations(e.Targeted), mutations(e.TargetedOutputs), e.Moved, e.Importing}
	}
	within := func(kind string, got, allowed map[string]string) {
		for name, value := range got {
			assert.Equal(t, allowed[name], value, "%s %s", kind, name)
		}
	}
	within("change", got.Changes, oracle.Changes)
	within("output", got.Outputs, oracle.Outputs)
	within("move", got.Moved, oracle.Moved)
	assert.Subset(t, oracle.Importing, got.Importing)

	spared := s.judgeInstances(t, scope)
	for name := range mutations(e.Targeted) {
		if spared.Contains(target.MustParse(strings.TrimSuffix(name, deposedMark))) {
			continue
		}
		// Terraform also deletes the deposed objects of dependents, which lie outside any closure.
		if current, deposed := strings.CutSuffix(name, deposedMark); !deposed || e.Targeted[current] != "" {
			assert.Contains(t, got.Changes, name)
		}
	}
	targets, err := target.ParseSet(s.Targets...)
	assert.NoError(t, err)
	for name := range mutations(e.Full) {
		if targets.Contains(target.MustParse(strings.TrimSuffix(name, deposedMark))) {
			assert.Contains(t, got.Changes, name)
		}
	}
	for name, action := range e.Full {
		if address := target.MustParse(strings.TrimSuffix(name, deposedMark)); action == "read" && scope.Covers(address) {
			_, planned := p.Change(target.Object{Address: address})
			assert.True(t, planned, "the read of %s is missing", name)
		}
	}
	for name := range mutations(e.TargetedOutputs) {
		assert.Contains(t, got.Outputs, name)
	}
	for name := range oracle.Moved {
		// A module moves whole or not at all.
		from := target.MustParse(oracle.Moved[name]).Parent()
		moduleMoves := from != target.MustParse(name).Parent() && !from.IsRoot() && scope.Write().Overlaps(from)
		if got.Changes[name] != "" || e.Moved[name] != "" || moduleMoves {
			assert.Contains(t, got.Moved, name)
		}
	}
	assert.Subset(t, got.Importing, e.Importing)

	checks := map[string]string{}
	for check := range p.Checks() {
		checks[check.Subject()] = string(check.Status())
	}
	for name, status := range e.TargetedChecks {
		if status != "unknown" {
			assert.Equal(t, status, checks[name], "check %s", name)
		}
	}
	for address := range scope.Write().Union(scope.Read()).All() {
		assert.False(t, s.Untouchable().Contains(address), "unrelated %s is in the scope", address)
		assert.NotEmpty(t, scope.Why(address).Cause, "%s has no reason", address)
	}
	for block := range scope.Validation() {
		assert.NotEmpty(t, scope.WhyBlock(block).Cause, "%s has no reason", block)
	}
}

// judgeInstances checks that a closure of instances leaves out what it must, and returns what it need not have.
func (s Scenario) judgeInstances(t testing.TB, scope *closure.Scope) target.Set {
	t.Helper()
	held := scope.Write().Union(scope.Read())
	for _, name := range s.LeavesOut {
		assert.False(t, held.Overlaps(target.MustParse(name)), "%s is not needed, and is in the scope", name)
	}
	spared, err := target.ParseSet(slices.Concat(s.LeavesOut, s.MayLeaveOut)...)
	assert.NoError(t, err)
	return spared
}
