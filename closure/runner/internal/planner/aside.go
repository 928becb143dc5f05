package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Some plans are made only to learn something: what data sources give, whether a condition holds, or what is unchanged.

// aside is such a plan.
type aside struct {
	attempt
	refreshed []byte // the state as the plan has seen it
}

// planAside plans a scope without widening it. Where conditions are given, the plan is made only to check them.
func (p Planner) planAside(ctx context.Context, in workspace.Inputs, scope *closure.Scope, conditions []instances.Condition) (aside, error) {
	p.Progress, p.Request.Save = withoutSteps{p.Progress}, false
	p.Request.Pending, p.Request.ChangedSince, p.Request.Changed = false, "", nil
	last, box, _, err := p.loop(ctx, problem{inputs: in, request: p.Request, start: scope, isAside: true, conditions: conditions})
	defer box.remove()
	if err != nil {
		return aside{}, err
	}
	made := aside{attempt: *last.final}
	if last.err != nil {
		return made, withoutSecretsOf(made.errored, InUsersFiles(diag.From(last.err), box.Dirs)).Err()
	}
	made.Diagnostics = withoutSecretsOf(made.plan, InUsersFiles(made.Diagnostics, box.Dirs))
	if conditions != nil { // what providers have written for it is none of the scope's business
		return made, nil
	}
	files, err := box.files(nil)
	if err = cmp.Or(err, box.harvest()); err != nil {
		return made, err
	}
	made.refreshed = Refreshed(files.Plan, files.Base)
	return made, nil
}

// planTargets is planAside for some addresses, with no refresh.
func (p Planner) planTargets(ctx context.Context, in workspace.Inputs, values *instances.Values, targets []target.Address) (aside, error) {
	p.Request = Request{NoRefresh: true, Options: closure.Options{AllowMissing: true, Unsafe: p.Request.Unsafe}}
	scope, err := closure.Compute(ctx, closure.Request{
		Config: in.Tree.Graph, State: in.State, Values: valuesOf(values), Targets: target.NewSet(targets...), Options: closure.Options{AllowMissing: true},
	})
	if err != nil {
		return aside{}, err
	}
	return p.planAside(ctx, in, scope, nil)
}

// withoutSecretsOf hides what only a plan knows to be secret. That plan may be nil.
func withoutSecretsOf(made *plan.Plan, list diag.List) diag.List {
	if made == nil {
		return list
	}
	for i, d := range list {
		d.Summary, d.Detail, d.Source, d.Values = made.RedactText(d.Summary), made.RedactText(d.Detail), made.RedactText(d.Source), slices.Clone(d.Values)
		for k, value := range d.Values {
			d.Values[k] = made.RedactText(value)
		}
		list[i] = d
	}
	return list
}

// withoutSteps passes on only the log.
type withoutSteps struct{ Progress }

func (withoutSteps) Planning(string) {}
