package runner_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
)

// filesOnDisk has objects that can drift: a hub, and a chain for each tenant, by key, by index and in a module.
var filesOnDisk = enginetest.Files{
	"m/main.tf": `
variable "name" {}
variable "after" {}
resource "local_file" "note" {
  filename = "out/note-${var.name}"
  content  = var.after
}
output "unread" { value = upper(local_file.note.id) }`,
	"main.tf": `
locals { tenants = toset(["a", "b", "c"]) }
data "external" "shared" { program = ["sh", "-c", "echo >>${abspath("../reads")}; echo {}"] }
resource "local_file" "hub" {
  filename = "out/hub"
  content  = data.external.shared.id
}
resource "local_file" "db" {
  for_each = local.tenants
  filename = "out/db-${each.key}"
  content  = "${each.key} ${local_file.hub.id} ${data.external.shared.id}"
}
resource "terraform_data" "dns" {
  count = 3
  input = local_file.db[sort(local.tenants)[count.index]].id
}
module "m" {
  source   = "./m"
  for_each = local.tenants
  name     = each.key
  after    = local_file.db[each.key].id
}
output "a" { value = local_file.db["a"].id }`,
}

func drifted(p *plan.Plan) (names []string) {
	for d := range p.ExplainDrift() {
		names = append(names, d.Address.String())
	}
	return names
}

// TestRandomSweeps holds sweeps and their shards against the engine's single run. TFCLOSURE_TEST_SWEEPS=N runs N seeds, whose pieces have every size.
func TestRandomSweeps(t *testing.T) {
	first, last := 3, 4
	if count, err := strconv.Atoi(os.Getenv("TFCLOSURE_TEST_SWEEPS")); err == nil {
		first, last = 0, count-1
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			rig := newPendingRig(t, []string{"terraform", "tofu"}[seed%2], filesOnDisk)
			rig.options = runner.SweepingInPiecesOf(1+seed%11, rig.options)
			for range 1 + random.IntN(2) {
				_ = os.Remove(rig.Path("out/" + pick(random, "hub", "db-a", "db-b", "db-c", "note-a", "note-b", "note-c")))
			}
			full, err := tryPlan(rig.Workspace)
			require.NoError(t, err)
			single, err := tryPlan(rig.Workspace, "-refresh-only")
			if err != nil { // the engines fail on a reference to an instance that is gone, and their full plan has the drift
				require.ErrorContains(t, err, "Invalid index")
				single = full
			}

			var found []string
			for shards, i := seed%3+1, 1; i <= shards; i++ {
				request := runner.Request{All: true}
				if shards > 1 {
					request.Shard = runner.Shard{Index: i, Count: shards}
				}
				result, err := rig.runner().Drift(t.Context(), request)
				require.NoError(t, err)
				found = append(found, drifted(result.Plan)...)
			}
			assert.ElementsMatch(t, drifted(single), slices.Compact(slices.Sorted(slices.Values(found))))

			require.NoError(t, parity.Compare(full, rig.plan().Plan, nil).Err(), "drift and then --pending is the full plan")
		})
	}
}

func TestDriftFindsADeletedInstanceThatIsReadByKey(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "tofu", filesOnDisk)
	require.NoError(t, os.Remove(rig.Path("out/db-a")))
	for _, request := range []runner.Request{{All: true}, {All: true, Shard: runner.Shard{Index: 1, Count: 1}}, instancesOf(t, `module.m["a"]`)} {
		result, err := rig.runner().Drift(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, []string{`local_file.db["a"]`}, drifted(result.Plan))
	}
}

func TestASweepReadsWhatIsSharedOnceAndResumes(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", filesOnDisk)
	rig.options.Parallelism = 1
	rig.options = runner.SweepingInPiecesOf(4, rig.options)
	refreshes := func() (lines []string) {
		return slices.DeleteFunc(slices.Clone(rig.log), func(line string) bool { return !strings.Contains(line, "Refreshing state") })
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options, started := rig.options, 0
	options.Progress = func(e runner.Event) {
		if strings.HasPrefix(e.Message, "The relay has started") {
			if started++; started == 3 { // the data sources, a piece, and the next
				interrupt()
			}
		}
	}
	r, err := runner.New(ctx, options)
	require.NoError(t, err)
	_, err = r.Drift(ctx, runner.Request{All: true})
	require.ErrorIs(t, err, diag.Canceled)
	result, err := rig.runner().Drift(t.Context(), runner.Request{All: true})
	require.NoError(t, err)
	assert.Less(t, len(refreshes()), 10)
	assert.Equal(t, diag.Resumed, result.Diagnostics[0].Code)

	rig.Write(enginetest.Files{"../reads": ""})
	_, err = rig.runner().Drift(t.Context(), runner.Request{All: true})
	require.NoError(t, err)
	assert.Len(t, refreshes(), 10)
	assert.Equal(t, "\n", string(rig.Read("../reads")))
	assert.Equal(t, closure.Size{All: 10}, rig.plan().Scope.Size())
}

func TestAFailedPieceIsNamedAndHidesNoOther(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", filesOnDisk)
	rig.options = runner.SweepingInPiecesOf(4, rig.options)
	require.NoError(t, errors.Join(os.Remove(rig.Path("out/note-a")), os.Remove(rig.Path("out/note-c")), os.Mkdir(rig.Path("out/note-c"), 0o700)))
	result, err := rig.runner().Drift(t.Context(), runner.Request{All: true})
	require.ErrorIs(t, err, diag.PieceFailed)
	assert.ErrorContains(t, err, "is a directory")
	assert.Equal(t, []string{`module.m["a"].local_file.note`}, drifted(result.Plan))
}
