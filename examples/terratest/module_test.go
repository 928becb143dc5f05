package terratest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gruntwork-io/terratest/modules/logger"
	"github.com/gruntwork-io/terratest/modules/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/converge"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
)

// module returns a copy of the root module, so that tests can run side by side.
func module(t *testing.T) string {
	_, err := exec.LookPath("terraform")
	if testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs terraform")
	}
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	return dir
}

// One call: init, scoped plans that equal the full one, apply, an empty plan, and destroy.
func TestItConverges(t *testing.T) {
	converge.Require(t, module(t), converge.Options{Vars: []runner.Var{{Name: "name", Value: "test"}}})
}

// A test that also looks at what was built lets Terratest drive, and has tfclosure judge the second plan.
// Where Terratest's own check gives an exit status, this names each attribute that keeps changing.
func TestItWorksAndSettles(t *testing.T) {
	options := &terraform.Options{TerraformDir: module(t), EnvVars: map[string]string{"TF_VAR_name": "test"}, Logger: logger.Discard}
	defer terraform.DestroyContext(t, t.Context(), options)
	terraform.InitAndApplyContext(t, t.Context(), options)
	assert.Equal(t, "server in test", terraform.OutputContext(t, t.Context(), options, "server"))

	planning := *options
	planning.PlanFilePath = filepath.Join(t.TempDir(), "next.tfplan")
	next, err := plan.Parse([]byte(terraform.InitAndPlanAndShowContext(t, t.Context(), &planning)))
	require.NoError(t, err)
	parity.RequireNoOp(t, next)
}

// With the stand-in as its program, Terratest's own check plans only what is pending.
func TestItIsIdempotent(t *testing.T) {
	dir, standIn := module(t), filepath.Join(t.TempDir(), "tfclosure-engine")
	out, err := exec.Command("go", "build", "-C", "../..", "-o", standIn, "./cmd/tfclosure-engine").CombinedOutput()
	require.NoError(t, err, "%s", out)

	options := &terraform.Options{
		TerraformDir: dir, TerraformBinary: standIn, Logger: logger.Discard,
		EnvVars: map[string]string{"TFCLOSURE_PENDING": "1", "TF_VAR_name": "test"},
	}
	defer terraform.DestroyContext(t, t.Context(), options)
	terraform.InitAndApplyAndIdempotentContext(t, t.Context(), options)
	assert.NotContains(t, terraform.PlanContext(t, t.Context(), options), "Refreshing")

	options.EnvVars["TF_VAR_name"] = "other"
	assert.Equal(t, 2, terraform.PlanExitCodeContext(t, t.Context(), options))
}
