package planner

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// narrowing chooses the engine's own -target options.
//
// Mostly they are known beforehand; see [narrowing.direct]. The trials here are for
// the few slices that cannot be cut. Every address that changes must be among the targets, because
// the engines skip some other changes when they apply.
type narrowing struct {
	workspace.Inputs
	scope   *closure.Scope
	request Request
	planned target.Set // the write and read sets
}

func newNarrowing(job problem, scope *closure.Scope) narrowing {
	return narrowing{Inputs: job.inputs, scope: scope, request: job.request, planned: sliceOf(scope).Planned}
}

// layout gives nil if the slice has no keys to cut.
func (n narrowing) layout() *instances.Layout { return sliceOf(n.scope).Layout() }

// nothing is a target that matches nothing, where no targets would mean everything.
var nothing = target.MustParse("terraform_data.tfclosure_nothing")

func (n narrowing) wants(address target.Address) bool {
	return n.planned.Contains(address) && !n.scope.Excluded().Overlaps(address)
}

// start returns the first step for this scope.
func (n narrowing) start() step {
	if cut, possible := n.direct(); possible {
		return cut
	}
	if n.request.Destroy || n.layout() == nil && !n.mayWaitForOthers() {
		return n.planWith(n.first())
	}
	return n.planWith(nil)
}

// next decides from the attempts that were made for this scope.
func (n narrowing) next(attempts []attempt) step {
	last := attempts[len(attempts)-1]
	if n.request.Destroy {
		return n.nextForDestroy(attempts)
	}
	// Only an instance that is in the slice and not planned can make a cut slice fail where the whole one does not.
	if last.layout != nil && (last.targets == nil || !mayComeFromTargeting(last.err)) {
		return n.stop(last, last.err)
	}
	whole := find(attempts, func(a attempt) bool { return a.targets == nil })
	failure := find(attempts, func(a attempt) bool { return a.targets != nil && a.err != nil })

	switch {
	case last.err == nil:
		return n.afterSuccess(last, whole)
	case failure == nil && n.first() != nil: // the error of a whole slice may lie in instances that are not selected
		return n.planWith(n.first())
	case failure == nil, errors.Is(last.err, diag.Canceled):
		return n.stop(last, last.err)
	case !mayComeFromTargeting(failure.err):
		return n.stop(*failure, failure.err)
	case whole == nil:
		return n.planWith(nil)
	case whole.repeats(*failure):
		return n.stop(*failure, failure.err)
	}
	// The failure comes from leaving instances out. If that cannot be mended, the whole plan may still show how to widen.
	refusal := n.stop(*whole, cmp.Or(whole.err, errors.Join(n.notAlone(), failure.err)))
	refusal.required = n.leftOutOf(failure.err)
	return refusal
}

// repeats reports whether an attempt has failed with one of the errors of another.
func (a attempt) repeats(other attempt) bool {
	earlier := diag.From(other.err)
	return slices.ContainsFunc(diag.From(a.err), func(d diag.Diagnostic) bool {
		isSame := func(e diag.Diagnostic) bool { return e.Summary == d.Summary && e.Range.Line == d.Range.Line }
		return d.Severity == diag.Error && slices.ContainsFunc(earlier, isSame)
	})
}

// nextForDestroy tries, in turn, the cut slice, the write set alone, and whole blocks, on which the engine may take more objects.
// A plan of the whole slice then only tells an error of the configuration from one of leaving instances out.
func (n narrowing) nextForDestroy(attempts []attempt) step {
	first, last := attempts[0], attempts[len(attempts)-1]
	isWhole := last.targets == nil && last.layout == nil
	alone, isPossible := n.alone()
	onWholeBlocks := find(attempts, func(a attempt) bool { return a.layout == nil })
	switch {
	case isWhole && len(attempts) > 1 && !errors.Is(last.err, diag.Canceled):
		if genuine := find(attempts[:len(attempts)-1], last.repeats); genuine != nil {
			return n.stop(*genuine, genuine.err)
		}
		return n.stop(first, errors.Join(n.notAlone(), first.err))
	case isWhole, last.err == nil, !mayComeFromTargeting(last.err) && !last.isAlone(), errors.Is(last.err, diag.Canceled):
		return n.stop(last, last.err)
	case len(attempts) == 1 && isPossible:
		return alone
	case onWholeBlocks == nil:
		return n.planWith(n.first())
	}
	return n.planWith(nil)
}

// leftOutOf returns what the slice has and may not plan, in growing sets: what the engine looks
// at on its way to the expressions that have failed, all that it looks at, and all instances.
func (n narrowing) leftOutOf(failure error) []target.Set {
	var failing []target.Block
	var all []target.Address
	failures := diag.From(failure)
	for block := range n.scope.Blocks() {
		node, _ := n.Tree.Graph.Node(block)
		// The slice keeps the names of files and the numbers of lines, but not the directories.
		isThere := func(d diag.Diagnostic) bool {
			return path.Base(filepath.ToSlash(d.Range.File)) == path.Base(node.Range.File) && node.Range.Line <= d.Range.Line && d.Range.Line <= node.Range.EndLine
		}
		if slices.ContainsFunc(failures, isThere) {
			failing = append(failing, block)
		}
		if address, _ := block.Address(); isStored(block) {
			all = append(all, address)
		}
	}
	var seen target.Set
	if layout := n.layout(); layout != nil {
		seen = layout.Present
	}
	isUpstream := map[target.Block]bool{}
	for e := range n.Tree.Graph.Upstream(failing...) {
		isUpstream[e.To] = true
	}
	onTheWay := slices.DeleteFunc(slices.Collect(seen.All()), func(address target.Address) bool { return !isUpstream[address.Block()] })
	return []target.Set{target.NewSet(onTheWay...), seen, target.NewSet(all...)}
}

// find returns the last attempt that matches, or nil.
func find(attempts []attempt, matches func(attempt) bool) *attempt {
	for _, a := range slices.Backward(attempts) {
		if matches(a) {
			return &a
		}
	}
	return nil
}

// mayComeFromTargeting reports whether err could be that of an expression that fails on the instances that -target leaves out.
func mayComeFromTargeting(err error) bool {
	return errors.Is(err, diag.EngineError) && !errors.Is(err, engine.ErrCycle)
}

func (n narrowing) planWith(targets []target.Address) step {
	return step{scope: n.scope, targets: targets}
}

func (n narrowing) stop(final attempt, err error) step {
	return step{scope: n.scope, final: &final, err: err}
}

func (n narrowing) afterSuccess(last attempt, whole *attempt) step {
	if targets, again := n.retarget(last.targets, last.plan); again {
		return n.planWith(targets)
	}
	if last.targets == nil || whole == nil || whole.err != nil || n.request.Unsafe {
		return n.stop(last, nil)
	}
	return n.stop(last, n.checkAgainstWhole(last.plan, whole.plan))
}

func (n narrowing) notAlone() diag.Diagnostic {
	d := diag.Errorf(diag.Unproven, "the engine can plan the slice, but not these instances without the others")
	if n.request.Destroy && !n.request.NoRefresh { // the refresh before a destroy evaluates the configuration
		d = d.WithFix("pass %s", remedy.NoRefresh)
	}
	return d.WithFix("select the whole resource or module, without the instance key").WithFix("run a full plan")
}

// mayWaitForOthers reports whether a change in a module instance that is not
// selected could defer a data source in one that is.
func (n narrowing) mayWaitForOthers() bool {
	if n.request.Destroy || n.request.RefreshOnly || n.request.Unsafe {
		return false
	}
	if IsByEvidence(n.request) { // every instance that changes is selected
		return false
	}
	inOneInstance := func(selector target.Address) bool {
		return selector.Kind() == target.Module && isKeyed(selector) || isKeyed(selector.Parent())
	}
	return slices.ContainsFunc(slices.Collect(n.planned.All()), inOneInstance) &&
		slices.ContainsFunc(slices.Collect(n.scope.Blocks()), n.Tree.WaitsAcrossModules)
}

// checkAgainstWhole refuses a plan that reads a data source only because instances are left out.
// Taking those in would apply changes that nothing selected really needs.
func (n narrowing) checkAgainstWhole(p, whole *plan.Plan) error {
	for expected := range whole.Changes() {
		address := expected.Address()
		if expected.Action() != plan.ReadData || !n.wants(address) {
			continue
		}
		if actual, _ := p.Change(expected.Object()); actual.Action() != plan.ReadData {
			node, _ := n.Tree.Graph.Node(address.Block())
			return diag.Errorf(diag.Unproven, "the full plan defers %s, because of a change in a module instance that is not selected", address).
				WithDetail("For depends_on and conditions, the engines wait for a resource in every instance of its module.").At(node.Range).About(address).
				WithFix("select the module without its instance key").WithFix("read it now with %s", remedy.Unsafe)
		}
	}
	return nil
}
