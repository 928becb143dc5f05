package runner_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// pendingRig is an applied workspace whose proofs are in its cache.
type pendingRig struct {
	*enginetest.Workspace
	options runner.Options
	log     []string
}

func newPendingRig(t *testing.T, engine string, files enginetest.Files) *pendingRig {
	rig := &pendingRig{Workspace: enginetest.Applied(t, engine, files)}
	rig.options = runner.Options{Dir: rig.Dir, Engine: rig.Engine, Progress: func(e runner.Event) { rig.log = append(rig.log, e.Message) }}
	return rig
}

func (rig *pendingRig) runner() *runner.Runner {
	rig.log = nil
	r, err := runner.New(rig.T.Context(), rig.options)
	require.NoError(rig.T, err)
	return r
}

func (rig *pendingRig) plan(vars ...runner.Var) *runner.Result {
	rig.T.Helper()
	result, err := rig.runner().Plan(rig.T.Context(), runner.Request{Pending: true, Vars: vars})
	require.NoError(rig.T, err)
	return result
}

func (rig *pendingRig) requireNothingPlanned() {
	rig.T.Helper()
	result := rig.plan()
	require.Empty(rig.T, slices.Collect(result.Scope.Blocks()))
	require.True(rig.T, result.Plan.IsNoOp())
}

func (rig *pendingRig) replace(name, old, replacement string) (undo func()) {
	was := string(rig.Read(name))
	require.Contains(rig.T, was, old)
	rig.Write(enginetest.Files{name: strings.Replace(was, old, replacement, 1)})
	return func() { rig.Write(enginetest.Files{name: was}) }
}

func mutated(p *plan.Plan) (names []string) {
	for change := range p.Mutations() {
		names = append(names, change.Address().String())
	}
	return names
}

var tenantFiles = enginetest.Files{
	"tenants.yaml": "a: 1\nb: 1\nc: 1\n",
	"m/main.tf": `
variable "id" {}
variable "spare" { default = { x = 1 } }
resource "terraform_data" "app" { input = var.id }
resource "terraform_data" "off" {
  count = 0
  input = var.spare
}
locals { unread = { id = terraform_data.app.id }["id"] }
output "id" { value = terraform_data.app.id }
output "unread" { value = lower(terraform_data.app.id) }`,
	"main.tf": `
variable "image" { default = "v1" }
locals { tenants = yamldecode(file("tenants.yaml")) }
resource "terraform_data" "db" {
  for_each         = local.tenants
  triggers_replace = each.value
}
module "m" {
  source   = "./m"
  for_each = local.tenants
  id       = terraform_data.db[each.key].id
}
resource "terraform_data" "web" {
  count = 2
  input = count.index == 0 ? var.image : "same"
  lifecycle { ignore_changes = [triggers_replace] }
  triggers_replace = timestamp()
}
output "a" { value = module.m["a"].id }
output "nothing" { value = terraform_data.db["a"].input }
check "fine" {
  assert {
    condition     = var.image != ""
    error_message = "no"
  }
}`,
}

func TestPendingPlansOnlyWhatHasNoProof(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newPendingRig(t, engine, tenantFiles)
		assert.Equal(t, closure.Size{Read: 8, All: 8}, rig.plan().Scope.Size())
		rig.requireNothingPlanned()

		undo := rig.replace("tenants.yaml", "b: 1", "b: 2")
		result := rig.plan()
		assert.ElementsMatch(t, []string{`terraform_data.db["b"]`, `module.m["b"].terraform_data.app`}, mutated(result.Plan))
		assert.Equal(t, closure.Size{Write: 2, All: 8}, result.Scope.Size())
		assert.Equal(t, "triggers_replace (main.tf:6) differs from the state", result.Scope.Why(target.MustParse(`terraform_data.db["b"]`)).String())
		undo()
		rig.requireNothingPlanned()

		assert.Equal(t, []string{"terraform_data.web[0]"}, mutated(rig.plan(runner.Var{Name: "image", Value: "v2"}).Plan))
		rig.Run("apply", "-auto-approve", "-var=image=v2")
		assert.Equal(t, []string{"terraform_data.web[0]"}, mutated(rig.plan().Plan), "someone else has applied other inputs")
	})
}

func TestPendingHasEveryError(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newPendingRig(t, engine, tenantFiles)
		_, err := rig.runner().Plan(t.Context(), runner.Request{All: true})
		require.NoError(t, err)
		rig.requireNothingPlanned()
		for _, c := range [][3]string{
			{"m/main.tf", "input = var.spare", "inptu = var.spare"},
			{"m/main.tf", `}["id"] }`, `}[terraform_data.app.id] }`},
			{"m/main.tf", "lower(terraform_data.app.id)", "tonumber(terraform_data.app.id)"},
			{"m/main.tf", `variable "id" {}`, `variable "id" {}` + "\n" + `variable "new" {}`},
			{"main.tf", `source   = "./m"`, `source   = "./m"` + "\nsize = 1"},
			{"main.tf", `var.image != ""`, `nosuch(var.image)`},
			{"main.tf", `variable "image"`, `terraform { required_version = "< 1" }` + "\n" + `variable "image"`},
		} {
			undo := rig.replace(c[0], c[1], c[2])
			_, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true})
			assert.ErrorIs(t, err, diag.EngineError, c[2])
			undo()
		}
		_, err = rig.runner().Plan(t.Context(), runner.Request{Pending: true, Vars: []runner.Var{{Name: "undeclared", Value: "1"}}})
		assert.ErrorIs(t, err, diag.EngineError)
	})
}

func TestPendingReadsEqualRequestsOnceAndPlansReadersOfNewResults(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", enginetest.Files{"answer": `{"v":"1"}`, "src/code": "1", "main.tf": `
data "external" "same" {
  count   = 3
  program = ["sh", "-c", "echo >>${abspath("../reads")}; cat answer"]
}
resource "terraform_data" "reader" { input = data.external.same[2].result.v }
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "src"
  output_path = "code.zip"
}
resource "terraform_data" "function" { input = filemd5(data.archive_file.code.output_path) }`})
	rig.plan()
	rig.Write(enginetest.Files{"../reads": ""})
	rig.requireNothingPlanned()
	assert.Equal(t, "\n", string(rig.Read("../reads")))

	rig.Write(enginetest.Files{"answer": `{"v":"2"}`})
	assert.Equal(t, []string{"terraform_data.reader"}, mutated(rig.plan().Plan))
	rig.Write(enginetest.Files{"answer": `{"v":"1"}`, "src/code": "2"})
	assert.Equal(t, []string{"terraform_data.function"}, mutated(rig.plan().Plan))
}

func TestPendingSeesWhatAProgramHasJustBuilt(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", enginetest.Files{"source": "v1", "built": "v1", "main.tf": `
data "external" "build" { program = ["sh", "-c", "cmp -s source built || cp source built; echo {}"] }
resource "terraform_data" "function" {
  input      = filemd5("built")
  depends_on = [data.external.build]
}`})
	rig.plan()
	require.Zero(t, rig.plan().Scope.Size().Read, "it has a proof")
	rig.replace("source", "v1", "v2")
	assert.Equal(t, []string{"terraform_data.function"}, mutated(rig.plan().Plan))
}

func TestAFileThatIsEditedDuringAPlanGivesNoProof(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", tenantFiles)
	undo := rig.replace("tenants.yaml", "b: 1", "b: 2")
	quiet := rig.options.Progress
	rig.options.Progress = func(e runner.Event) {
		if e.Step == runner.Planning {
			undo()
		}
	}
	require.True(t, rig.plan().Plan.IsNoOp())
	rig.options.Progress = quiet
	rig.replace("tenants.yaml", "b: 1", "b: 2")
	assert.Len(t, mutated(rig.plan().Plan), 2)
}

func TestProofsAreKeptInASharedLedgerAndShowNothing(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", tenantFiles)
	l, closer, err := ledgerdb.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	defer closer.Close()
	rig.options.Ledger, rig.options.Workspace.Name = l, "test"
	rig.plan()
	assert.NoDirExists(t, rig.Path(".tfclosure/cache/proofs"))
	rig.requireNothingPlanned()
	proofs, err := l.Proofs(t.Context(), "test")
	require.NoError(t, err)
	require.Len(t, proofs, 1)
	for _, segment := range proofs {
		assert.NotContains(t, string(segment), "terraform_data")
	}
}

func TestAProvidersEnvironmentIsPartOfAProof(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", enginetest.Files{"main.tf": `resource "null_resource" "a" {}`})
	rig.plan()
	rig.options.Env = []string{"NULL_TOKEN=renewed"}
	rig.requireNothingPlanned()
	rig.options.Env = []string{"NULL_REGION=elsewhere"}
	assert.Equal(t, 1, rig.plan().Scope.Size().Read)
}

func TestPendingNamesAnImportThatHasNoResource(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newPendingRig(t, engine, enginetest.Files{"main.tf": `resource "random_id" "declared" { byte_length = 2 }`})
		rig.plan()
		rig.Write(enginetest.Files{"import.tf": "import {\n  to = random_id.other\n  id = \"AAA\"\n}"})
		_, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true})
		require.ErrorIs(t, err, diag.EngineError)
		assert.NotContains(t, err.Error(), "lock file")
		assert.ErrorContains(t, err, "random_id.other")
	})
}
