// Package planner has the engine plan the slice of a closure.
//
// Planning is a loop. [next], a pure function of the attempts so far, says what
// to plan; the engine plans that in a sandbox; and the attempt joins the others.
// The loop ends when next keeps a plan or gives up.
package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/records"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// Progress hears what a planner is doing.
type Progress interface {
	Planning(message string)
	Verifying(message string)
	// Log takes a line from the engine.
	Log(line string)
}

// Planner plans one request.
type Planner struct {
	Setup    *workspace.Setup
	Request  Request
	Progress Progress
	Records  *records.Records
	// SeeksDrift says that the plan is for a report of drift.
	SeeksDrift bool
	// PieceSize, if set, is the size of a sweep's pieces, which then pay whatever there is to sweep.
	PieceSize int

	onlyOutputs []string // nil keeps all
	maySweep    bool
	parallelism int // of one piece
}

// Outcome is what planning has reached. With an error, it has the parts up to there.
type Outcome struct {
	Scope       *closure.Scope
	Plan        *plan.Plan
	Parity      *parity.Result
	Diagnostics diag.List // warnings and notes
	// Errored is what the engine had planned when it failed, if it says. It knows which values its errors must not show.
	Errored *plan.Plan
	// Transcript is for a stand-in. It is of Plan, or else of the plan on which the engine has failed.
	Transcript engine.Transcript
	// Files is set if the request saves its plan.
	Files *Files
	// Checks are the check blocks that were evaluated beside Plan, and so will not be by its apply.
	Checks []instances.Condition
	// IsOthers, if set, tells what the plan must not change, as another branch has changed it.
	IsOthers func(instances.Subject) bool
}

// Files is what it takes to apply a plan. A saved plan stores it.
type Files struct {
	Plan     []byte `json:"plan"` // the engine's own file
	PlanJSON []byte `json:"plan_json"`
	Base     []byte `json:"base"` // the sliced state
	// Dirs maps each directory of module copies to the one that it was cut from.
	Dirs map[string]string `json:"dirs"`
}

// Plan plans a scope, and widens it until it is stable.
func (p Planner) Plan(ctx context.Context, in workspace.Inputs, scope *closure.Scope) (Outcome, error) {
	if IsNative(p.Request) && p.SeeksDrift {
		return p.planDrift(ctx, in.Tree, scope)
	}
	if IsNative(p.Request) {
		return p.planNatively(ctx, in.Tree, scope)
	}
	if !p.Request.Verify {
		return p.findDrift(func(p Planner) (Outcome, error) { return p.planUntilStable(ctx, in, scope) })
	}
	p.Progress.Verifying("Planning everything too, to compare")
	whole := background.Start(ctx, func(ctx context.Context) (attempt, error) {
		full := p.planWhole(ctx, func(string) {}) // a second log would only confuse
		return full, full.err
	})
	defer whole.Abandon()

	outcome, err := p.planUntilStable(ctx, in, scope)
	if err != nil {
		return outcome, err
	}
	full, err := whole.Wait()
	if err != nil {
		outcome.Errored = full.errored
		return outcome, unverifiable(err)
	}
	result := verifying(in.Tree.Graph, outcome).Compare(full.plan, outcome.Plan)
	if IsByEvidence(p.Request) {
		if result, err = p.verifyAll(ctx, full.plan, outcome); err != nil {
			return outcome, err
		}
	}
	outcome.Parity = &result
	return outcome, outcome.Parity.Err()
}

// PlanWith selects and plans in one go, with no root output but the named ones, since others could fail the plan.
func (p Planner) PlanWith(ctx context.Context, in workspace.Inputs, outputs []string) (Outcome, error) {
	p.onlyOutputs = append([]string{}, outputs...)
	selected, err := p.FirstScope(ctx, in)
	if err != nil {
		return selected, err
	}
	return p.Plan(ctx, in, selected.Scope)
}

func (p Planner) planUntilStable(ctx context.Context, in workspace.Inputs, scope *closure.Scope) (Outcome, error) {
	if p.isSettled(scope) {
		return p.planNothing(ctx, in, scope)
	}
	last, box, warnings, err := p.loop(ctx, problem{inputs: in, request: p.Request, start: scope})
	defer box.remove()
	if err != nil {
		return Outcome{Scope: last.scope, Diagnostics: warnings}, err
	}
	if last.err == nil {
		errored, err := p.checkConditions(ctx, in, last)
		if err == nil {
			err = p.checkSpared(ctx, in, last)
		}
		if err != nil {
			return Outcome{Scope: last.scope, Diagnostics: warnings, Errored: cmp.Or(errored, last.final.plan)}, err
		}
	}
	outcome, err := p.conclude(in, box, last)
	outcome.Diagnostics = slices.Concat(warnings, outcome.Diagnostics)
	if err != nil {
		return outcome, err
	}
	p.record(ctx, in, outcome.Scope, outcome.Plan)
	if outcome, err = p.withChecks(ctx, in, outcome, last); err != nil {
		return outcome, err
	}
	return p.withWholeJSON(ctx, outcome, last.final.json)
}

// loop plans until [next] stops. It returns that step, and the last sandbox, which the caller must remove.
func (p Planner) loop(ctx context.Context, job problem) (last step, box *sandbox, warnings diag.List, err error) {
	var attempts []attempt
	providers := &providers{setup: p.Setup, progress: p.Progress}
	// Which plan is kept shows only once its providers have gone, so each that may be is rendered.
	standIn := p.Setup.Engine.StandIn
	renders := standIn != nil && standIn.WantsText && !job.isAside
	for {
		step := next(ctx, job, attempts)
		if step.final != nil {
			return step, box, warnings, nil
		}
		anchored := anchoredFor(job, step)
		if box == nil || box.scope != step.scope || box.layout != step.layout || !slices.Equal(box.anchored, anchored) {
			box.remove()
			fresh, doubts, err := p.prepare(job.inputs, step, anchored)
			warnings = append(warnings, doubts...)
			if err != nil {
				return step, nil, warnings, err
			}
			box = fresh
		}
		size := step.scope.Size()
		p.Progress.Planning(fmt.Sprintf("Planning %d of the %d instances", size.Write+size.Read, size.All))
		attempts = append(attempts, p.planSlice(ctx, providers, box, step.targets, renders))
	}
}

// prepare makes the sandbox for a scope. It returns warnings about what a sandbox cannot hide.
func (p Planner) prepare(in workspace.Inputs, next step, anchored []target.Block) (*sandbox, diag.List, error) {
	s, err := p.cut(in, next.scope, next.layout, anchored)
	if err != nil {
		return nil, nil, err
	}
	doubts, err := p.weigh(s.doubts)
	if err != nil {
		return nil, nil, err
	}
	box, err := newSandbox(p.Setup, s, p.Setup.NewKey())
	return box, doubts, err
}

// weigh returns the doubts about a sandbox as warnings, or as an error if the request does not accept them.
func (p Planner) weigh(doubts diag.List) (diag.List, error) {
	if err := doubts.Err(); err != nil && !p.Request.Unsafe {
		return nil, err
	}
	for i := range doubts {
		doubts[i].Severity = diag.Warning
	}
	return doubts, nil
}

// planSlice has the engine plan once in a sandbox.
func (p Planner) planSlice(ctx context.Context, providers *providers, box *sandbox, targets []target.Address, renders bool) attempt {
	p.Request.Replace = replacedWithin(p.Request.Replace, box.scope)
	call := p.newCall(box.engine, box.path(planFile), p.Progress.Log)
	call.beforeShow, call.partial, call.renders = box.skipChecksums, !box.scope.Covers(target.Address{}), renders
	call.args = append(call.args, "-state="+box.path(stateFile))
	if p.parallelism > 0 {
		call.args = append(call.args, fmt.Sprint("-parallelism=", p.parallelism))
	}
	if targets != nil {
		for _, address := range slices.Concat(targets, box.evaluators) {
			call.args = append(call.args, "-target="+address.String())
		}
	}

	made := providers.run(ctx, box, call)
	made.scope, made.layout, made.targets = box.scope, box.layout, targets
	return made
}

func replacedWithin(replace target.Set, scope *closure.Scope) target.Set {
	isOutside := func(address target.Address) bool { return !scope.Covers(address) && !scope.Read().Contains(address) }
	return target.NewSet(slices.DeleteFunc(slices.Collect(replace.All()), isOutside)...)
}

// conclude turns the loop's last step into an outcome. A plan that is kept is the last one made in box.
func (p Planner) conclude(in workspace.Inputs, box *sandbox, last step) (Outcome, error) {
	outcome := Outcome{Scope: last.scope, Diagnostics: InUsersFiles(last.final.Diagnostics, box.Dirs)}
	if last.err != nil {
		outcome.Errored = last.final.errored
		if last.final.err != nil {
			outcome.Transcript = last.final.Transcript
		}
		failures := InUsersFiles(diag.From(last.err), box.Dirs)
		return outcome, withFirstStage(failures, in.Tree.Graph, last.final.Planned).Err()
	}
	traces, err := p.weigh(slices.Concat(box.pathsShown(last.final.json), box.sourcesRead(last.final.plan)))
	if err != nil {
		return outcome, err
	}
	outcome.Diagnostics = append(outcome.Diagnostics, traces...)
	if err := box.harvest(); err != nil {
		return outcome, err
	}
	outcome.Plan, outcome.Transcript = last.final.plan.WithGraph(in.Tree.Graph), last.final.Transcript
	outcome.Diagnostics = append(outcome.Diagnostics, Remarks(in.Tree.Graph, outcome.Scope, p.Request.Destroy)...)
	if !p.Request.Save {
		return outcome, nil
	}
	outcome.Files, err = box.files(last.final.json)
	return outcome, err
}
