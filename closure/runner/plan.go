package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func (r *Runner) checkModes(ctx context.Context, q Request) error {
	count := func(flags ...bool) int { return len(slices.DeleteFunc(flags, func(set bool) bool { return !set })) }
	switch {
	case count(q.NoRefresh, q.RefreshOnly, q.MinimalRefresh) > 1:
		return diag.Errorf(diag.Usage, "only one of --refresh=false, --refresh-only and --minimal-refresh can be given")
	case count(q.Destroy, q.Replace.Len() > 0, q.RefreshOnly) > 1:
		return diag.Errorf(diag.Usage, "only one of --destroy, --replace and --refresh-only can be given")
	case r.noEngine != nil || !q.MinimalRefresh:
		return r.noEngine
	}
	version, err := r.engine.Version(ctx)
	if err == nil && (r.engine.OpenTofu || !engine.AtLeast(version, "1.17")) {
		return diag.Errorf(diag.Usage, "--minimal-refresh needs Terraform 1.17 or later, and this is %s %s", r.engine.Name(), version).WithFix("drop the flag")
	}
	return err
}

func (r *Runner) planArguments(q Request, out string) []string {
	args := append([]string{"plan", "-json", "-lock=false", "-out=" + out}, r.parallelism...)
	for _, v := range slices.Concat(r.inheritedVars, q.Vars) {
		args = append(args, v.argument())
	}
	for flag, set := range map[string]bool{
		"-destroy": q.Destroy, "-refresh=false": q.NoRefresh, "-refresh-only": q.RefreshOnly, "-minimal-refresh": q.MinimalRefresh,
	} {
		if set {
			args = append(args, flag)
		}
	}
	for address := range q.Replace.All() {
		args = append(args, "-replace="+address.String())
	}
	return args
}

// attempt is one run of the engine's plan.
type attempt struct {
	engine.Outcome
	plan *plan.Plan
	json []byte
}

func (r *Runner) runPlan(ctx context.Context, e engine.Engine, out string, args []string, planned func()) (a attempt, err error) {
	if a.Outcome, err = e.Stream(ctx, r.log, args...); err != nil && !isCycle(err) {
		return a, err
	}
	planned()
	// After a cycle, the errored plan shows which replacements are in the wrong order.
	var showErr error
	if a.json, showErr = e.Output(ctx, nil, "show", "-json", out); showErr == nil {
		a.plan, showErr = plan.Parse(a.json)
	}
	return a, cmp.Or(err, showErr)
}

func isCycle(err error) bool {
	return slices.ContainsFunc(diag.From(err), func(d diag.Diagnostic) bool { return strings.HasPrefix(d.Summary, "Cycle:") })
}

// planWhole runs the engine's own full plan, in the real root module.
func (r *Runner) planWhole(ctx context.Context, q Request) (attempt, error) {
	dir, err := os.MkdirTemp("", "tfclosure-")
	if err != nil {
		return attempt{}, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, planFile)
	return r.runPlan(ctx, r.engine, out, r.planArguments(q, out), func() {})
}

// makePlan fills in the result, and returns the plan for storing if the request saves it.
func (r *Runner) makePlan(ctx context.Context, q Request, result *Result) (*savedPlan, error) {
	if err := r.checkModes(ctx, q); err != nil {
		return nil, err
	}
	if q.isNative() {
		return nil, r.planNatively(ctx, q, result)
	}
	in, err := r.scope(ctx, q, result)
	if err != nil {
		return nil, err
	}
	if err := r.refuseUnrecovered(result.Scope.Reservation(), result); err != nil {
		return nil, err
	}
	var whole func() (attempt, error)
	if q.Verify {
		var abandon func()
		whole, abandon = r.startWhole(ctx, q)
		defer abandon()
	}
	// Each round adds a block, so this ends.
	for {
		last, saved, err := r.planSlice(ctx, in, q, result)
		if err != nil && last.plan != nil {
			if wider, again, _ := result.Scope.Widen(ctx, last.plan); again {
				result.Scope = wider
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		again := false
		if !q.RefreshOnly {
			wider, planAgain, err := result.Scope.Widen(ctx, last.plan)
			if err != nil {
				return nil, err
			}
			result.Scope, again = wider, planAgain
		}
		if again {
			continue
		}
		result.Plan = last.plan.WithGraph(in.tree.Graph)
		result.note(last.Diagnostics...)
		result.conclude(q.Destroy)
		if q.Verify {
			err = verify(in, whole, result)
		}
		if err == nil && q.Save {
			err = r.describe(saved, in, q, result)
		}
		return saved, err
	}
}

// planNatively makes a full plan that needs nothing of ours, and so is the way out of every refusal.
func (r *Runner) planNatively(ctx context.Context, q Request, result *Result) error {
	everything, err := closure.Compute(ctx, closure.Request{Config: new(graph.Builder).Graph(), Targets: target.NewSet(target.Address{}), Options: q.Options})
	if err != nil {
		return err
	}
	result.Scope = everything
	result.note(r.warnings...)
	if err := r.refuseUnrecovered(result.Scope.Reservation(), result); err != nil {
		return err
	}
	r.progress(Planning, "Planning everything")
	whole, err := r.planWhole(ctx, q)
	if err == nil {
		result.Plan = whole.plan
	}
	result.note(whole.Diagnostics...)
	if ctx.Err() != nil {
		return err
	}
	tree, loadErr := r.loadConfig(q.Vars)
	switch result.tree = tree; {
	case loadErr != nil:
	case err != nil:
		return withFirstStage(diag.From(err), tree.Graph, whole.Planned).Err()
	default:
		result.Plan = whole.plan.WithGraph(tree.Graph)
	}
	return err
}

func (r *Runner) planSlice(ctx context.Context, in inputs, q Request, result *Result) (attempt, *savedPlan, error) {
	scope, blocks := result.Scope, slices.Collect(result.Scope.Blocks())
	problems := in.tree.CheckSliceable(blocks)
	if err := problems.Err(); err != nil && !q.Unsafe {
		return attempt{}, nil, err
	}
	for _, problem := range problems {
		problem.Severity = diag.Warning
		result.note(problem)
	}
	s, err := r.cut(in, scope, q.Save)
	if err != nil {
		return attempt{}, nil, err
	}
	box, err := r.newSandbox(s)
	if err != nil {
		return attempt{}, nil, err
	}
	defer box.remove()

	n := &narrowing{inputs: in, scope: scope, request: q, held: scope.Write().Union(scope.Read())}
	q.Replace = target.NewSet(slices.DeleteFunc(slices.Collect(q.Replace.All()), func(a target.Address) bool {
		return !scope.Covers(a) && !scope.Read().Contains(a)
	})...)
	last, err := n.run(ctx, func(targets []target.Address) (attempt, error) {
		r.progress(Planning, fmt.Sprintf("Planning a slice of %d of the %d blocks", len(blocks), in.tree.Graph.Len()))
		args := append(r.planArguments(q, box.path(planFile)), "-state="+box.path(stateFile))
		for _, address := range targets {
			args = append(args, "-target="+address.String())
		}
		if err := box.writeLock(s.Files[config.LockFile]); err != nil {
			return attempt{}, err
		}
		return r.runPlan(ctx, box.engine, box.path(planFile), args, box.skipChecksums)
	})
	if last.Diagnostics = inUsersFiles(last.Diagnostics, s.Dirs); err != nil {
		result.note(last.Diagnostics...)
		return last, nil, withFirstStage(inUsersFiles(diag.From(err), s.Dirs), in.tree.Graph, last.Planned).Err()
	}
	if err := box.mirror.Harvest(isEngineLitter); err != nil || !q.Save {
		return last, nil, err
	}
	saved := &savedPlan{Base: s.state, PlanJSON: last.json, Manifest: s.Manifest, Dirs: s.Dirs}
	saved.Plan, err = os.ReadFile(box.path(planFile))
	return last, saved, err
}

// withFirstStage names what to apply first where a count or for_each is not known until apply.
func withFirstStage(failures diag.List, g *graph.Graph, planned []target.Address) diag.List {
	for i, d := range failures {
		if !errors.Is(d, diag.UnknownInstances) {
			continue
		}
		var all, changing []target.Address
		for node := range g.Nodes(target.Resource, target.Data, target.Ephemeral, target.Module, target.Import) {
			if at := node.Range; at.File == d.Range.File && at.Line <= d.Range.Line && d.Range.Line <= at.EndLine {
				all = slices.AppendSeq(all, closure.FirstStage(g, node.Block).All())
			}
		}
		for _, address := range all {
			if slices.ContainsFunc(planned, address.Contains) {
				changing = append(changing, address)
			}
		}
		if len(changing) == 0 {
			changing = all
		}
		if first := target.NewSet(changing...); first.Len() > 0 {
			words := []string{"tfclosure", "apply"}
			for address := range first.All() {
				words = append(words, "--target", address.String())
			}
			// The engine's own advice is to use -target.
			failures[i].Detail, _, _ = strings.Cut(d.Detail, "\n\n")
			failures[i] = failures[i].WithFix("apply %s first, with the same variables: %s", first, quote.Command(append(words, "--confirm-scope")...))
		}
	}
	return failures
}

// startWhole makes the full plan in the background. Its log would only confuse, and is dropped.
func (r *Runner) startWhole(ctx context.Context, q Request) (wait func() (attempt, error), abandon func()) {
	r.progress(Verifying, "Planning everything too, to compare")
	quiet := *r
	quiet.options.Progress, quiet.runLog = nil, nil
	return background(ctx, func(ctx context.Context) (attempt, error) { return quiet.planWhole(ctx, q) })
}

func verify(in inputs, wait func() (attempt, error), result *Result) error {
	whole, err := wait()
	if err != nil {
		return errors.Join(diag.Errorf(diag.Unproven, "the scoped plan cannot be verified, because the full plan fails"), err)
	}
	// An output that also reads instances outside the scope sees them as they are now.
	options := parity.Options{Covers: result.Scope.Covers, AllowEmpty: true} // the selectors have been checked
	held := result.Scope.Write().Union(result.Scope.Read())
	for name := range result.Scope.Outputs() {
		for e := range in.tree.Graph.Upstream(target.NewBlock(target.Address{}, target.Output, name)) {
			if address, _ := e.To.Address(); e.To.Kind() == target.Resource && !held.Contains(address) {
				options.IgnoreOutputs = append(options.IgnoreOutputs, name)
				break
			}
		}
	}
	result.Parity = new(options.Compare(whole.plan, result.Plan))
	return result.Parity.Err()
}
