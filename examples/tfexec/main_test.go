package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const config = `
resource "terraform_data" "app" {
  count = 2
  input = "app ${count.index}"
}
resource "terraform_data" "dns" { input = terraform_data.app[0].output }
output "name" { value = terraform_data.dns.output }
`

func TestTerraformExecDrivesTheStandIn(t *testing.T) {
	if _, err := exec.LookPath("terraform"); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs terraform")
	}
	standIn := filepath.Join(t.TempDir(), "tfclosure-engine")
	out, err := exec.Command("go", "build", "-C", "../..", "-o", standIn, "./cmd/tfclosure-engine").CombinedOutput()
	require.NoError(t, err, "%s", out)
	ctx, dir := t.Context(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o644))
	tf, err := tfexec.NewTerraform(dir, standIn)
	require.NoError(t, err)

	var report, events strings.Builder
	require.NoError(t, deploy(ctx, tf, "terraform_data.dns", &report))
	assert.Equal(t, "terraform_data.app[0] [create]\nterraform_data.dns [create]\n", report.String(), "the engine's -target takes app[1] too")
	outputs, err := tf.Output(ctx)
	require.NoError(t, err)
	assert.JSONEq(t, `"app 0"`, string(outputs["name"].Value))

	require.NoError(t, tf.Destroy(ctx, tfexec.Target("terraform_data.dns")))
	hasChanges, err := tf.PlanJSON(ctx, &events, tfexec.Refresh(false))
	require.NoError(t, err)
	assert.True(t, hasChanges)
	assert.Equal(t, 1, strings.Count(events.String(), "Plan: 2 to add"), events.String())
}
