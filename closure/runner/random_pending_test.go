package runner_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
)

// A history is what a team does to one random workspace: edits, variables, reverts, applies that fail, plain applies
// by others, and old caches that come back. After each step, --pending must say what the engine's plan -refresh=false does.

const stepsInHistory = 25

// TestRandomHistories has the engines take turns. TFCLOSURE_TEST_HISTORIES=FROM-TO runs other seeds, and longer.
func TestRandomHistories(t *testing.T) {
	first, last, steps := uint64(5_000_000), uint64(5_000_001), 10
	if chosen := os.Getenv("TFCLOSURE_TEST_HISTORIES"); chosen != "" {
		_, err := fmt.Sscanf(chosen, "%d-%d", &first, &last)
		require.NoError(t, err, "TFCLOSURE_TEST_HISTORIES")
		steps = stepsInHistory
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := newStory(t, seed)
			for range steps {
				h.act()
				h.compare()
			}
			t.Logf("%d steps: %d with changes, %d with errors, %d with nothing planned", steps, h.withChanges, h.withErrors, h.withNothing)
		})
	}
}

// releases gives every workspace a variable, an apply that can fail, and a value that nothing reads.
const releases = `
variable "releases" {
  type    = list(string)
  default = ["a", "b"]
}
resource "terraform_data" "release" {
  count            = length(var.releases)
  triggers_replace = var.releases[count.index]
  provisioner "local-exec" { command = "test ! -e ../outage" }
}
resource "terraform_data" "latest" { input = terraform_data.release[length(var.releases) - 1].id }
locals { unread = regex("[a-y]", terraform_data.release[0].triggers_replace) }
`

type story struct {
	*pendingRig
	random   *rand.Rand
	sides    []enginetest.Files
	side     enginetest.Files
	releases string
	caches   []string
	steps    []string
	full     *plan.Plan // the engine's last, or nil

	withChanges, withErrors, withNothing int
}

func newStory(t *testing.T, seed uint64) *story {
	c := randomws.Generate(seed)
	w := enginetest.New(t, []string{"terraform", "tofu"}[seed%2], nil)
	w.Dir = w.Path("../" + c.Dir)
	h := &story{pendingRig: &pendingRig{Workspace: w}, random: rand.New(rand.NewPCG(seed, 0)), sides: []enginetest.Files{c.Before(), c.After()}}
	h.edit(c.Before())
	w.Write(c.Installed())
	w.Write(enginetest.Files{"releases.tf": releases})
	_, _ = w.Try("apply", "-auto-approve", "-json") // a history may start from a failure too
	l, closer, err := ledgerdb.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = closer.Close() })
	h.options = runner.Options{Dir: w.Dir, Engine: w.Engine, Ledger: l, LocalProofs: true}
	if seed%8 < 2 {
		h.options = runner.SweepingInPiecesOf(4+h.random.IntN(12), h.options)
	}
	return h
}

func (h *story) edit(side enginetest.Files) {
	for name := range h.side {
		if _, stays := side[name]; !stays {
			require.NoError(h.T, os.Remove(h.Path(name)))
		}
	}
	h.Write(side)
	h.side = side
}

func (h *story) request() runner.Request {
	q := runner.Request{Pending: true}
	if h.releases != "" {
		q.Vars = []runner.Var{{Name: "releases", Value: h.releases}}
	}
	return q
}

func (h *story) variables() (options []string) {
	for _, v := range h.request().Vars {
		options = append(options, "-var="+v.Name+"="+v.Value)
	}
	return options
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (h *story) act() {
	const proofs = ".tfclosure/cache/proofs"
	step := pick(h.random, "edit", "edit", "edit", "edit one file", "variable", "variable", "data", "apply", "apply", "failed apply", "plain apply", "plain target", "old cache")
	switch step {
	case "edit": // or revert
		h.edit(pick(h.random, h.sides...))
	case "edit one file":
		mixed, other := maps.Clone(h.side), pick(h.random, h.sides...)
		name := pick(h.random, slices.Sorted(maps.Keys(other))...)
		mixed[name] = other[name]
		h.edit(mixed)
	case "variable":
		h.releases = pick(h.random, "", "", `["b"]`, `["a","c"]`, `["a","b","c"]`, `["c","b"]`, `["z"]`)
	case "data":
		h.Write(randomws.Drifted())
	case "failed apply":
		h.Write(enginetest.Files{"../outage": ""})
		defer os.Remove(h.Path("../outage"))
		fallthrough
	case "apply":
		_, _ = h.runner().Apply(h.T.Context(), h.request(), applyConfirmed) // whatever comes of it, the next plan must be right
	case "plain apply", "plain target":
		options := append([]string{"apply", "-auto-approve", "-json"}, h.variables()...)
		if changes := mutated(cmp.Or(h.full, new(plan.Plan))); step == "plain target" && len(changes) > 0 {
			options = append(options, "-target="+pick(h.random, changes...))
		}
		_, _ = h.Try(options...) // likewise
	case "old cache":
		if len(h.caches) > 0 {
			require.NoError(h.T, os.RemoveAll(h.Path(proofs)))
			require.NoError(h.T, os.CopyFS(h.Path(proofs), os.DirFS(pick(h.random, h.caches...))))
		}
	}
	h.steps = append(h.steps, step+" "+h.releases)
	if dir := h.T.TempDir(); os.CopyFS(dir, os.DirFS(h.Path(proofs))) == nil {
		h.caches = append(h.caches, dir)
	}
}

func (h *story) compare() {
	full, fullErr := tryPlan(h.Workspace, append(h.variables(), "-refresh=false")...)
	result, err := h.runner().Plan(h.T.Context(), h.request())
	told := fmt.Sprintf("on %s after %q\n%s", filepath.Base(h.Engine), h.steps, listing("now", h.side))
	if h.full = full; fullErr != nil {
		h.withErrors++
		require.Error(h.T, err, "the engine fails with %v %s", fullErr, told)
		return
	}
	require.NoError(h.T, err, told)
	require.NoError(h.T, parity.Compare(full, result.Plan, nil).Err(), told)
	if !full.IsNoOp() {
		h.withChanges++
	} else if size := result.Scope.Size(); size.Write+size.Read == 0 {
		h.withNothing++
	}
}
