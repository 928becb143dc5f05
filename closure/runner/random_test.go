package runner_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// divergence is a broken property. Shrinking keeps to the same one.
type divergence struct {
	property string
	err      error
}

// trial is one random workspace on one engine.
type trial struct {
	t       *testing.T
	engine  string
	seed    uint64
	request *runner.Request // chosen once, from the first full plan
	outcome string
	causes  []closure.Cause // why the scope widened
}

// TestRandomWorkspaces holds the closure to the real engines, which take turns.
// TFCLOSURE_TEST_SEEDS=FROM-TO runs other seeds, and TFCLOSURE_TEST_SHRINK=0 skips shrinking.
func TestRandomWorkspaces(t *testing.T) {
	census := newCensus(t)
	for _, seed := range randomSeeds(t) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			tr, c := &trial{t: t, engine: []string{"terraform", "tofu"}[seed%2], seed: seed}, randomws.Generate(seed)
			found := tr.run(c)
			census.add(tr)
			if found == nil {
				return
			}
			if os.Getenv("TFCLOSURE_TEST_SHRINK") != "0" {
				c = randomws.Shrink(c, func(smaller randomws.Case) bool {
					if deadline, isSet := t.Deadline(); isSet && time.Until(deadline) < 20*time.Second {
						return false // what has been reached is still printed
					}
					again := tr.run(smaller)
					return again != nil && again.property == found.property
				})
				found = cmp.Or(tr.run(c), found)
			}
			t.Errorf("%s on %s: %v\nrequest: %+v\ndirectory: %q, linked: %t\ntainted: %v\n%s%s", found.property, tr.engine, found.err,
				tr.request, c.Dir, c.Linked, c.Tainted(), listing("before", c.Before()), listing("after", c.After()))
		})
	}
}

func listing(side string, files enginetest.Files) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&b, "# %s/%s\n%s\n", side, name, files[name])
	}
	return b.String()
}

// fullPlanFile lies outside the repository.
const fullPlanFile = "../../full.tfplan"

func tryPlan(w *enginetest.Workspace, options ...string) (*plan.Plan, error) {
	out, err := w.Try(append([]string{"plan", "-no-color", "-out=" + w.Path(fullPlanFile)}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	return plan.Parse(w.Run("show", "-json", w.Path(fullPlanFile)))
}

func (tr *trial) prepare(c randomws.Case) (*enginetest.Workspace, *plan.Plan, error) {
	w := enginetest.New(tr.t, tr.engine, nil)
	w.Dir = w.Path("../" + c.Dir)
	w.Write(c.Before())
	w.Commit()
	w.Write(c.Installed())
	if c.Linked {
		require.NoError(tr.t, os.Symlink(w.Dir, w.Path("../link")))
		w.Dir = w.Path("../link")
	}
	steps := [][]string{{"apply", "-auto-approve", "-no-color"}}
	for _, address := range c.Tainted() {
		steps = append(steps, []string{"taint", address})
	}
	for _, step := range steps {
		if out, err := w.Try(step...); err != nil {
			return nil, nil, fmt.Errorf("%w: %s", err, out)
		}
	}
	w.Write(c.After())
	full, err := tryPlan(w)
	return w, full, err
}

func (tr *trial) run(c randomws.Case) *divergence {
	w, full, err := tr.prepare(c)
	if err != nil {
		tr.outcome = "invalid"
		tr.t.Log(err)
		return nil
	}
	tr.outcome = "diverged"
	var log []string
	r := loggingRunner(tr.t, w, &log)
	changed, err := r.Plan(tr.t.Context(), ofInstances(runner.Request{ChangedSince: "HEAD"}))
	if err == nil && changed.Scope.Covers(target.Address{}) {
		err = errors.New("it fell back to a full plan")
	}
	if err == nil {
		err = parity.Compare(full, changed.Plan, nil).Err()
	}
	for change := range full.Mutations() {
		if err == nil && !changed.Scope.Covers(change.Address()) {
			err = fmt.Errorf("it does not reserve %s", change)
		}
	}
	if err != nil {
		return &divergence{"--changed equals the full plan", err}
	}
	if tr.request == nil {
		tr.request = new(ofInstances(*chooseRequest(tr.seed, full)))
	}
	return tr.scoped(w, r, full, &log)
}

func ofInstances(request runner.Request) runner.Request {
	request.Instances = true
	return request
}

func loggingRunner(t *testing.T, w *enginetest.Workspace, log *[]string) *runner.Runner {
	l, closer, err := ledgerdb.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = closer.Close() })
	record := func(e runner.Event) { *log = append(*log, e.Message) }
	r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: w.Engine, Ledger: l, Progress: record})
	require.NoError(t, err)
	return r
}

func (tr *trial) scoped(w *enginetest.Workspace, r *runner.Runner, full *plan.Plan, log *[]string) *divergence {
	request, before := *tr.request, stateAt(tr.t, w.Path("terraform.tfstate"))
	var err error
	if request.Destroy {
		full, err = tryPlan(w, "-destroy")
	} else if request.Replace.Len() > 0 {
		full, err = tryPlan(w, "-replace="+request.Replace.String())
	}
	if err != nil {
		tr.outcome = "invalid"
		return nil
	}
	result, err := r.Apply(tr.t.Context(), request, runner.ApplyOptions{Confirm: true})
	switch {
	case errors.Is(err, diag.Unproven), errors.Is(err, diag.TargetNotFound):
		tr.outcome = "refused: " + string(diag.From(err)[0].Code)
		tr.t.Log(err)
		return nil
	case err != nil && result.Run.Claimed && cannotApply(w, before):
		tr.outcome = "the engine's own full apply fails too"
		tr.t.Log(err)
		return nil
	case err != nil:
		return &divergence{"a scoped run succeeds where the full one does", err}
	}
	scope := result.Scope
	tr.causes = nil
	for _, reason := range scope.Widenings() {
		if !slices.Contains(tr.causes, reason.Cause) {
			tr.causes = append(tr.causes, reason.Cause)
		}
	}
	comparison := parity.Options{Covers: scope.Covers, AllowEmpty: true}
	if held := scope.Write().Union(scope.Read()); strings.Contains(held.String(), "[") {
		comparison.IgnoreOutputs = slices.Collect(scope.Outputs()) // they may read other instances
	}
	if err := comparison.Compare(full, result.Plan).Err(); err != nil {
		return &divergence{"a scoped plan equals the full plan on its write set", err}
	}
	after := stateAt(tr.t, w.Path("terraform.tfstate"))
	for _, change := range state.Diff(before, after) {
		if !scope.Covers(change.Object.Address) {
			return &divergence{"the rest of the state is untouched", fmt.Errorf("%v", change)}
		}
	}
	config, err := tfconfig.Load(os.DirFS(w.Dir), ".", &tfconfig.Options{OpenTofu: tr.engine == "tofu"})
	require.NoError(tr.t, err)
	return tr.finish(w, r, history{
		graph: config.Graph(), scope: scope, openTofu: tr.engine == "tofu", destroy: request.Destroy, committed: result.Committed,
		before: before, full: full, scopedPlan: result.Plan,
		scoped: applied{operations: operationsIn(*log), state: after},
	})
}

// finish follows the scoped apply with a full one, and then goes back to apply the full plan alone.
func (tr *trial) finish(w *enginetest.Workspace, r *runner.Runner, h history) *divergence {
	options := []string{"-auto-approve", fmt.Sprint("-destroy=", h.destroy)}
	for address := range tr.request.Replace.All() {
		if !h.scope.Covers(address) {
			options = append(options, "-replace="+address.String())
		}
	}
	var restErr, aloneErr error
	h.rest, restErr = applyFrom(w, h.scoped.state, options...)
	h.alone, aloneErr = applyFrom(w, h.before, w.Path(fullPlanFile))
	switch {
	case aloneErr != nil:
		tr.outcome = "the engine's own full apply fails"
		tr.t.Log(aloneErr)
		return nil
	case restErr != nil:
		return &divergence{"a full apply succeeds after a scoped one", restErr}
	}
	if err := h.leftOver(); err != nil {
		restore(w, h.scoped.state)
		widened := ofInstances(runner.Request{Targets: h.scope.Write()}) // what has widened it is applied now
		if waitsForUnselected(tr.t, r, *tr.request) || !h.destroy && waitsForUnselected(tr.t, r, widened) {
			tr.outcome = "agreed, but the next full plan defers a read for another module instance"
			return nil
		}
		return &divergence{"nothing is left for the write set", err}
	}
	h.independent, h.watches = independenceIn(w, h.before), watchingIn(w, h.alone.state)
	if found := h.compare(); found != nil {
		return found
	}
	tr.outcome = "agreed"
	if slices.ContainsFunc(slices.Collect(h.rest.state.Objects(target.Address{})), func(o state.Object) bool { return !h.hasRightRecord(o) }) {
		tr.outcome = "agreed, but OpenTofu's own apply has dropped an inherited record"
	}
	return nil
}

// waitsForUnselected reports whether all that the engine still plans for a request
// comes from a read that a pending change in an unselected instance defers.
func waitsForUnselected(t *testing.T, r *runner.Runner, request runner.Request) bool {
	request.Replace = target.Set{}
	if _, err := r.Plan(t.Context(), request); err == nil || !strings.Contains(err.Error(), "the full plan defers") {
		return false
	}
	request.Unsafe = true
	alone, err := r.Plan(t.Context(), request)
	return err == nil && len(slices.Collect(alone.Plan.Mutations())) == 0
}

func cannotApply(w *enginetest.Workspace, before *state.State) bool {
	_, err := applyFrom(w, before, w.Path(fullPlanFile))
	return err != nil
}

// chooseRequest selects what the full plan knows of, mostly what changes, at a random breadth.
func chooseRequest(seed uint64, full *plan.Plan) *runner.Request {
	random := rand.New(rand.NewPCG(seed, 1))
	var pool, existing []target.Address
	for change := range full.Changes() {
		if change.Address().Kind() != target.Resource {
			continue
		}
		pool = append(pool, change.Address())
		if change.Mutates() {
			pool = append(pool, change.Address(), change.Address())
		} else {
			existing = append(existing, change.Address())
		}
		if previous, moved := change.PreviousAddress(); moved {
			pool = append(pool, previous)
		}
	}
	if len(pool) == 0 {
		return &runner.Request{All: true}
	}
	slices.SortFunc(pool, target.Address.Compare)
	slices.SortFunc(existing, target.Address.Compare)
	var selectors []target.Address
	for range 1 + random.IntN(3) {
		address := pool[random.IntN(len(pool))]
		forms := []target.Address{address, address, address.WithKey(target.Key{}), address.Unkeyed(), address.Parent(), address.Parent().Unkeyed(), address.Parent().Parent()}
		selectors = append(selectors, cmp.Or(forms[random.IntN(len(forms))], address))
	}
	request := &runner.Request{Targets: target.NewSet(selectors...)}
	switch mode := random.IntN(20); {
	case mode < 3:
		request.Targets, request.Excludes = target.Set{}, request.Targets
	case mode < 6:
		request.Destroy = true
	case mode < 7:
		request.Targets, request.Excludes, request.Destroy = target.Set{}, request.Targets, true
	case mode < 9:
		request.WithDependents = true
	case mode < 11 && len(existing) > 0:
		request.Replace = target.NewSet(existing[random.IntN(len(existing))])
	}
	return request
}
