package planner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/internal/host/engine"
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
	renders    bool   // the plan is shown for people too
	partial    bool   // the engine sees only a part of the workspace
}

func (c planCall) run(ctx context.Context) attempt {
	_ = os.Remove(c.out) // that of an earlier call
	outcome, err := c.engine.Stream(ctx, c.log, c.args...)
	made := attempt{Outcome: outcome, err: err}
	// An engine that has failed may still have written its plan.
	if _, missing := os.Stat(c.out); err != nil && (missing != nil || ctx.Err() != nil) {
		return made
	}
	if c.beforeShow != nil {
		c.beforeShow()
	}
	shown, text, showErr := c.show(ctx)
	if c.renders && showErr == nil {
		made.Transcript.Text, showErr = c.engine.Output(ctx, slices.Concat([]string{"show"}, c.showArgs, []string{c.out})...)
	}
	made.err = cmp.Or(err, showErr)
	if err != nil {
		made.errored = shown
	}
	// After a cycle the plan shows the replacements that are in the wrong order.
	if err == nil || errors.Is(err, engine.ErrCycle) {
		made.plan, made.json = shown, text
	}
	return made
}

func (c planCall) show(ctx context.Context) (*plan.Plan, []byte, error) {
	text, err := c.engine.Output(ctx, slices.Concat([]string{"show", "-json"}, c.showArgs, []string{c.out})...)
	if err != nil {
		return nil, nil, err
	}
	if c.partial {
		text = MarkSliced(text)
	}
	shown, err := plan.Parse(text)
	return shown, text, err
}

// newCall returns the call that plans the request into the file out.
func (p Planner) newCall(e engine.Engine, out string, log func(line string)) planCall {
	setup, q := p.Setup, p.Request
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
	return planCall{engine: e, args: args, showArgs: setup.LoadingVariables(), out: out, log: log}
}
