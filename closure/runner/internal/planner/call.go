package planner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/plan"
)

// planCall is the engine's plan, and then its show.
type planCall struct {
	engine     engine.Engine
	args       []string
	showArgs   []string
	out        string // the plan file that args name
	log        func(line string)
	beforeShow func() // optional
}

func (c planCall) run(ctx context.Context) attempt {
	outcome, err := c.engine.Stream(ctx, c.log, c.args...)
	made := attempt{Outcome: outcome, err: err}
	// After a cycle the engine still writes a plan, which shows the replacements that are in the wrong order.
	wrotePlan := err == nil || errors.Is(err, engine.ErrCycle)
	if !wrotePlan {
		return made
	}
	if c.beforeShow != nil {
		c.beforeShow()
	}
	text, showErr := c.engine.Output(ctx, slices.Concat([]string{"show", "-json"}, c.showArgs, []string{c.out})...)
	if showErr == nil {
		made.json = text
		made.plan, showErr = plan.Parse(text)
	}
	made.err = cmp.Or(err, showErr)
	return made
}

func planArguments(setup *workspace.Setup, q Request, out string) []string {
	args := slices.Concat([]string{"plan", "-json", "-lock=false", "-out=" + out}, setup.Parallelism, setup.VariableArguments())
	if q.Destroy {
		args = append(args, "-destroy")
	}
	if q.NoRefresh {
		args = append(args, "-refresh=false")
	}
	if q.RefreshOnly {
		args = append(args, "-refresh-only")
	}
	if q.MinimalRefresh {
		args = append(args, "-minimal-refresh")
	}
	for address := range q.Replace.All() {
		args = append(args, "-replace="+address.String())
	}
	return args
}
