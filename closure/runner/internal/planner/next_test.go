package planner

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/target"
)

const chain = `
resource "terraform_data" "net" {}
resource "terraform_data" "app" {
  count = 2
  input = terraform_data.net.id
}
resource "terraform_data" "dns" {
  input = terraform_data.app[0].id
  lifecycle { create_before_destroy = true }
}`

// loop plays the engine's part in the planning loop.
type loop struct {
	t        *testing.T
	job      problem
	attempts []attempt
	step     step
}

func startLoop(t *testing.T, selector string, request Request) *loop {
	tree, err := config.Load(fstest.MapFS{"main.tf": {Data: []byte(chain)}}, ".", config.Options{})
	require.NoError(t, err)
	request.Targets = target.NewSet(target.MustParse(selector))
	scope, err := closure.Compute(t.Context(), closure.Request{Config: tree.Graph, Targets: request.Targets, Options: request.Options})
	require.NoError(t, err)
	l := &loop{t: t, job: problem{inputs: workspace.Inputs{Tree: tree}, request: request, start: scope}}
	l.step = next(t.Context(), l.job, nil)
	return l
}

// answer gives the outcome of the plan that was asked for.
func (l *loop) answer(made attempt) *loop {
	require.Nil(l.t, l.step.final, "the loop has ended")
	made.scope, made.targets = l.step.scope, l.step.targets
	l.attempts = append(l.attempts, made)
	l.step = next(l.t.Context(), l.job, l.attempts)
	return l
}

func (l *loop) plans(entries ...string) *loop {
	return l.answer(attempt{plan: plantest.Of(l.t, plantest.Changes(entries...))})
}

func (l *loop) fails(summary string) *loop {
	return l.answer(attempt{err: diag.Errorf(diag.EngineError, "%s", summary)})
}

func (l *loop) says() string {
	switch {
	case l.step.err != nil:
		return "refuse"
	case l.step.final != nil:
		return "keep, to write " + l.step.scope.Write().String()
	}
	return fmt.Sprint("plan ", l.step.targets)
}

func update(name string) string { return plantest.Entry("terraform_data."+name, "update") }

func TestAPlanWithinTheScopeIsKept(t *testing.T) {
	l := startLoop(t, "terraform_data.app", Request{})
	assert.Equal(t, "plan []", l.says())
	assert.Equal(t, "keep, to write terraform_data.app", l.plans(update("app[0]")).says())
}

func TestAPendingChangeWidensWithoutAnotherPlan(t *testing.T) {
	l := startLoop(t, "terraform_data.app", Request{}).plans(update("net"), update("app[0]"))
	assert.Equal(t, "keep, to write terraform_data.app, terraform_data.net", l.says())

	l = startLoop(t, "terraform_data.app", Request{Options: closure.Options{NoWiden: true}}).plans(update("net"))
	assert.ErrorIs(t, l.step.err, diag.WideningRefused)
}

func TestASliceThatGrowsIsPlannedAgain(t *testing.T) {
	replaced := plantest.Entry("terraform_data.app[0]", "delete,create")
	l := startLoop(t, "terraform_data.app", Request{}).plans(replaced)
	assert.Equal(t, "plan []", l.says())
	l.plans(plantest.Entry("terraform_data.app[0]", "create,delete"), update("dns"))
	assert.Equal(t, "keep, to write terraform_data.app, terraform_data.dns", l.says())

	refreshing := startLoop(t, "terraform_data.app", Request{RefreshOnly: true}).plans(replaced)
	assert.Equal(t, "keep, to write terraform_data.app", refreshing.says())
}

func TestACycleThatAWiderScopeMayMendIsNotTheEnd(t *testing.T) {
	cycle := diag.Errorf(diag.EngineError, "%w", engine.ErrCycle)
	errored := plantest.Of(t, `"errored":true`, plantest.Changes(plantest.Entry("terraform_data.app[0]", "delete,create")))
	l := startLoop(t, "terraform_data.app", Request{}).answer(attempt{plan: errored, err: cycle})
	assert.Equal(t, "plan []", l.says())
	assert.ErrorIs(t, l.answer(attempt{plan: errored, err: cycle}).step.err, engine.ErrCycle, "there is nothing more to add")
}

func TestEveryAddressThatChangesIsTargeted(t *testing.T) {
	l := startLoop(t, "terraform_data.app[1]", Request{})
	assert.Equal(t, "plan [terraform_data.app[1] terraform_data.net]", l.says())
	assert.Equal(t, "keep, to write terraform_data.app[1]", l.plans(update("app[1]")).says())
}

func TestAFailureUnderTargetsIsHeldAgainstTheWholeSlice(t *testing.T) {
	failed := func() *loop { return startLoop(t, "terraform_data.app[1]", Request{}).fails("under targets") }
	assert.Equal(t, "plan []", failed().says())
	assert.EqualError(t, failed().fails("under targets").step.err, "under targets")
	assert.Equal(t, "keep, to write terraform_data.app[1]", failed().plans(update("app[1]")).says(), "nothing else changes")

	l := failed().plans(update("app[0]"), update("app[1]")).fails("under targets")
	assert.Equal(t, "keep, to write terraform_data.app", l.plans(update("app[0]"), update("app[1]")).says(), "it needs the other instance")

	assert.EqualError(t, failed().fails("in the whole slice").fails("in the whole slice").step.err, "in the whole slice")
}

func TestAnyOtherFailureEndsTheLoop(t *testing.T) {
	assert.EqualError(t, startLoop(t, "terraform_data.app", Request{}).fails("broken").step.err, "broken")
	canceled := attempt{err: diag.Errorf(diag.Canceled, "interrupted")}
	assert.ErrorIs(t, startLoop(t, "terraform_data.app[1]", Request{}).answer(canceled).step.err, diag.Canceled)
}
