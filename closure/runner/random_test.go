package runner_test

// A trial holds a scoped run to the engine's full one, on a workspace that a seed makes. Say that b reads a,
// c reads b, all three are applied, and an edit replaces a. If the seed asks for b, then
//
//   - --changed must plan what the full plan does;
//   - the scoped plan must equal the full plan on a and b, and its apply must leave c alone;
//   - a full apply after it must do the rest, and end where the full apply alone does (random_history_test.go).
//
// Where the two may differ, random_allowances_test.go says so. random_census_test.go judges a run as a whole.

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// TestRandomWorkspaces holds the closure to the real engines, which take turns.
// TFCLOSURE_TEST_SEEDS=FROM-TO,SEED,... runs other seeds, and TFCLOSURE_TEST_SHRINK=0 skips shrinking.
func TestRandomWorkspaces(t *testing.T) {
	census := newCensus(t)
	for _, seed := range randomSeeds(t) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			tr := &trial{t: t, seed: seed, Case: randomws.Generate(seed)}
			found := tr.run()
			census.add(tr)
			if found != nil {
				tr.report(found)
			}
		})
	}
}

// divergence is a broken property. Shrinking keeps to the same one.
type divergence struct {
	property string
	err      error
}

// trial is one random workspace on one engine.
type trial struct {
	t    *testing.T
	seed uint64
	randomws.Case
	choice *choice // made once, so that a smaller case gets the same

	w      *enginetest.Workspace
	runner *runner.Runner
	log    []string // the runner's

	outcome  outcome
	features features
	causes   []closure.Cause // why the scope widened
}

func (tr *trial) engine() string { return []string{"terraform", "tofu"}[tr.seed%2] }

func (tr *trial) report(found *divergence) {
	if os.Getenv("TFCLOSURE_TEST_SHRINK") != "0" {
		randomws.Shrink(tr.Case, func(smaller randomws.Case) bool {
			if deadline, isSet := tr.t.Deadline(); isSet && time.Until(deadline) < 20*time.Second {
				return false // what has been reached is still printed
			}
			again := &trial{t: tr.t, seed: tr.seed, Case: smaller, choice: tr.choice}
			refound := again.run()
			if refound == nil || refound.property != found.property {
				return false
			}
			tr, found = again, refound
			return true
		})
	}
	tr.t.Errorf("%s on %s: %v\nrequest: %v\ndirectory: %q, linked: %t\ntainted: %v\n%s%s", found.property, tr.engine(), found.err,
		tr.choice, tr.Dir, tr.Linked, tr.Tainted(), listing("before", tr.Before()), listing("after", tr.After()))
}

func listing(side string, files enginetest.Files) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&b, "# %s/%s\n%s\n", side, name, files[name])
	}
	return b.String()
}

// end stops a trial that has found nothing, and can go no further.
func (tr *trial) end(how outcome, cause error) *divergence {
	tr.outcome = how
	tr.t.Logf("%s: %v", how, cause)
	return nil
}

func (tr *trial) run() *divergence {
	tr.outcome, tr.features = diverged, features{}
	full, err := tr.prepare()
	if err != nil {
		return tr.end(invalid, err)
	}
	tr.startRunner()
	if tr.features.note(byChange, plansChanged(tr.seed)) {
		if err := tr.changedEquals(full); err != nil {
			return &divergence{"--changed equals the full plan", err}
		}
	}
	before := stateAt(tr.t, tr.w.Path("terraform.tfstate"))
	if tr.choice == nil {
		tr.choice = choose(tr.seed, full, before)
	}
	if tr.choice.drifts { // only now, since no comparison of revisions sees what a data source reads
		tr.w.Write(randomws.Drifted())
	}
	if options := tr.choice.planOptions(); len(options) > 0 || tr.choice.drifts {
		full, err = tryPlan(tr.w, options...)
		if err != nil && tr.choice.RefreshOnly { // OpenTofu fails on a key whose instance is still to be created
			tr.choice.RefreshOnly = false
			full, err = tryPlan(tr.w)
		}
		if err != nil {
			return tr.end(invalid, err)
		}
	}
	return tr.scoped(before, full)
}

// prepare applies the first side of the case, writes the second, and makes the full plan.
func (tr *trial) prepare() (*plan.Plan, error) {
	w := enginetest.New(tr.t, tr.engine(), nil)
	tr.w, w.Dir = w, w.Path("../"+tr.Dir)
	w.Write(tr.Before())
	w.Commit()
	w.Write(tr.Installed())
	if tr.Linked {
		require.NoError(tr.t, os.Symlink(w.Dir, w.Path("../link")))
		w.Dir = w.Path("../link")
	}
	steps := [][]string{{"apply", "-auto-approve", "-json"}}
	for _, address := range tr.Tainted() {
		steps = append(steps, []string{"taint", address})
	}
	for _, step := range steps {
		if out, err := w.Try(step...); err != nil {
			return nil, engineError(err, out)
		}
	}
	w.Write(tr.After())
	return tryPlan(w)
}

func (tr *trial) startRunner() {
	l, closer, err := ledgerdb.Open(tr.t.Context(), filepath.Join(tr.t.TempDir(), "ledger.db"))
	require.NoError(tr.t, err)
	tr.t.Cleanup(func() { _ = closer.Close() })
	record := func(e runner.Event) { tr.log = append(tr.log, e.Message) }
	tr.runner, err = runner.New(tr.t.Context(), runner.Options{Dir: tr.w.Dir, Engine: tr.w.Engine, Ledger: l, Progress: record})
	require.NoError(tr.t, err)
}

func (tr *trial) planChanged() (*runner.Result, error) {
	return tr.runner.Plan(tr.t.Context(), runner.Request{ChangedSince: "HEAD"})
}

func (tr *trial) changedEquals(full *plan.Plan) error {
	changed, err := tr.planChanged()
	if err != nil {
		return err
	}
	if changed.Scope.Covers(target.Address{}) {
		return errors.New("it fell back to a full plan")
	}
	for change := range full.Mutations() {
		if !changed.Scope.Covers(change.Address()) {
			return fmt.Errorf("it does not reserve %s", change)
		}
	}
	return parity.Compare(full, changed.Plan, nil).Err()
}

func (tr *trial) scoped(before *state.State, full *plan.Plan) *divergence {
	// Later plans overwrite the file, and a trial whose scope has nothing to apply never needs it.
	saved := tr.w.Read(fullPlanFile)
	applyAlone := sync.OnceValues(func() (applied, error) {
		tr.w.Write(enginetest.Files{fullPlanFile: string(saved)})
		return applyFrom(tr.w, before, tr.w.Path(fullPlanFile))
	})
	result, err := tr.runner.Apply(tr.t.Context(), tr.choice.Request, runner.ApplyOptions{Confirm: true})
	if tr.features.note(refusal, errors.Is(err, diag.Unproven)) {
		return tr.end(refused, err)
	}
	if err != nil && result.Run.Claimed {
		if _, aloneErr := applyAlone(); aloneErr != nil {
			return tr.end(invalid, aloneErr)
		}
	}
	if err != nil {
		return &divergence{"a scoped run succeeds where the full one does", err}
	}
	for _, reason := range result.Scope.Widenings() {
		tr.causes = append(tr.causes, reason.Cause)
	}
	h := history{
		model: tr.Model(), features: tr.features, openTofu: tr.engine() == "tofu", request: tr.choice.Request,
		scope: result.Scope, before: before, full: full, scopedPlan: result.Plan,
		scoped: applied{operations: operationsIn(tr.log), state: stateAt(tr.t, tr.w.Path("terraform.tfstate"))},
	}
	if err := tr.choice.isHonouredBy(h); err != nil {
		return &divergence{"a scope takes what is targeted, and leaves what is excluded", err}
	}
	for _, change := range state.Diff(before, h.scoped.state) {
		if !h.scope.Covers(change.Object.Address) {
			return &divergence{"the rest of the state is untouched", fmt.Errorf("%v", change)}
		}
	}
	var aloneErr error
	if result.Committed || h.samePlan() != nil { // an allowance for an output looks at the full apply's result
		h.alone, aloneErr = applyAlone()
	}
	if err := h.samePlan(); err != nil {
		return &divergence{"a scoped plan equals the full plan on its write set", err}
	}
	if aloneErr != nil {
		return tr.end(invalid, aloneErr)
	}
	if found := tr.afterApply(h, result.Committed); found != nil {
		return found
	}
	tr.choice.note(tr.features)
	if found := tr.breakCondition(h); found != nil {
		return found
	}
	tr.outcome = agreed
	return nil
}

// afterApply follows the scoped apply with a full one, where that can show something.
func (tr *trial) afterApply(h history, isCommitted bool) *divergence {
	switch {
	case !isCommitted: // the second step would be the full apply alone
		return broken("a plan that changes something is applied", h.nothingToApply())
	case h.request.RefreshOnly:
		return broken("a scoped refresh stores what the full one does", h.sameRefresh())
	}
	options := []string{"-auto-approve", fmt.Sprint("-destroy=", h.request.Destroy)}
	for address := range h.request.Replace.All() {
		if !h.scope.Covers(address) {
			options = append(options, "-replace="+address.String())
		}
	}
	var err error
	if h.rest, err = applyFrom(tr.w, h.scoped.state, options...); err != nil {
		return &divergence{"a full apply succeeds after a scoped one", err}
	}
	h.witness = newWitness(tr.w, h)
	return h.compare()
}

// broken returns nil if there is no error.
func broken(property string, err error) *divergence {
	if err == nil {
		return nil
	}
	return &divergence{property, err}
}
