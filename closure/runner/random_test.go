package runner_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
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
}

// TestRandomWorkspaces holds the closure to the real engines, which take turns.
// TFCLOSURE_TEST_SEEDS=FROM-TO runs other seeds, and TFCLOSURE_TEST_SHRINK=0 skips shrinking.
func TestRandomWorkspaces(t *testing.T) {
	from, to := uint64(0), uint64(35)
	if seeds := os.Getenv("TFCLOSURE_TEST_SEEDS"); seeds != "" {
		_, err := fmt.Sscanf(seeds, "%d-%d", &from, &to)
		require.NoError(t, err)
	}
	var mu sync.Mutex
	outcomes := map[string]int{}
	t.Cleanup(func() {
		t.Log(outcomes)
		total := 0
		for _, n := range outcomes {
			total += n
		}
		assert.LessOrEqual(t, outcomes["invalid"], total/10+1, "the generator's workspaces must be valid")
	})
	for seed := from; seed <= to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			tr, c := &trial{t: t, engine: []string{"terraform", "tofu"}[seed%2], seed: seed}, randomws.Generate(seed)
			found := tr.run(c)
			mu.Lock()
			outcomes[tr.outcome]++
			mu.Unlock()
			if found == nil {
				return
			}
			if os.Getenv("TFCLOSURE_TEST_SHRINK") != "0" {
				c = randomws.Shrink(c, func(smaller randomws.Case) bool {
					again := tr.run(smaller)
					return again != nil && again.property == found.property
				})
				found = cmp.Or(tr.run(c), found)
			}
			t.Errorf("%s on %s: %v\nrequest: %+v\ntainted: %v\n%s%s", found.property, tr.engine, found.err,
				tr.request, c.Tainted(), listing("before", c.Before()), listing("after", c.After()))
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

func tryPlan(w *enginetest.Workspace, options ...string) (*plan.Plan, error) {
	file := w.Path("../../full.tfplan")
	out, err := w.Try(append([]string{"plan", "-no-color", "-out=" + file}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	return plan.Parse(w.Run("show", "-json", file))
}

func (tr *trial) prepare(c randomws.Case) (*enginetest.Workspace, *plan.Plan, error) {
	w := enginetest.New(tr.t, tr.engine, c.Before())
	w.Commit()
	steps := [][]string{{"get"}, {"apply", "-auto-approve", "-no-color"}}
	for _, address := range c.Tainted() {
		steps = append(steps, []string{"taint", address})
	}
	for _, step := range steps {
		if out, err := w.Try(step...); err != nil {
			return nil, nil, fmt.Errorf("%w: %s", err, out)
		}
	}
	w.Write(c.After())
	w.Run("get")
	full, err := tryPlan(w)
	return w, full, err
}

func (tr *trial) run(c randomws.Case) *divergence {
	w, full, err := tr.prepare(c)
	if tr.outcome = "invalid"; err != nil {
		tr.t.Log(err)
		return nil
	}
	tr.outcome = "diverged"
	r := runnerFor(tr.t, w)
	changed, err := r.Plan(tr.t.Context(), runner.Request{ChangedSince: "HEAD"})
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
		tr.request = chooseRequest(tr.seed, full)
	}
	return tr.scoped(w, r, full)
}

func (tr *trial) scoped(w *enginetest.Workspace, r *runner.Runner, full *plan.Plan) *divergence {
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
	case err != nil && result.Run.Claimed && tr.engineCannotApply(w, before, request):
		tr.outcome = "the engine's own full apply fails too"
		tr.t.Log(err)
		return nil
	case err != nil:
		return &divergence{"a scoped run succeeds where the full one does", err}
	}
	scope := result.Scope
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
	if err := leftOver(w, request, scope.Covers, full, after); err != nil {
		if waitsForUnselected(tr.t, r, request) {
			tr.outcome = "agreed, but the next full plan defers a read for another module instance"
			return nil
		}
		return &divergence{"nothing is left for the write set", err}
	}
	tr.outcome = "agreed"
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

func (tr *trial) engineCannotApply(w *enginetest.Workspace, before *state.State, request runner.Request) bool {
	var text strings.Builder
	_, _ = before.WriteTo(&text)
	w.Write(enginetest.Files{"terraform.tfstate": text.String()})
	args := []string{"apply", "-auto-approve", fmt.Sprint("-destroy=", request.Destroy)}
	for address := range request.Replace.All() {
		args = append(args, "-replace="+address.String())
	}
	_, err := w.Try(args...)
	return err != nil
}

func leftOver(w *enginetest.Workspace, request runner.Request, covers func(target.Address) bool, full *plan.Plan, after *state.State) error {
	if request.Destroy {
		for _, address := range after.Inventory() {
			if covers(address) {
				return fmt.Errorf("%s has survived", address)
			}
		}
		return nil
	}
	next, err := tryPlan(w)
	if err != nil {
		return err
	}
	for change := range next.Mutations() {
		if covers(change.Address()) {
			return fmt.Errorf("the next plan has %s", change)
		}
		// Half of a move, say, would leave the other half to be destroyed.
		if planned, _ := full.Change(change.Object()); change.Action() == plan.Delete && planned.Action() != plan.Delete {
			return fmt.Errorf("the next plan has %s, which the first did not", change)
		}
	}
	return nil
}

// chooseRequest selects what the full plan knows of, mostly what changes, at a random breadth.
func chooseRequest(seed uint64, full *plan.Plan) *runner.Request {
	random := rand.New(rand.NewPCG(seed, 1))
	var pool, existing []target.Address
	for change := range full.Changes() {
		if change.Address().Kind() != target.Resource {
			continue
		}
		if pool = append(pool, change.Address()); change.Mutates() {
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
