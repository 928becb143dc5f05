package cli

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestWhatIsPrintedKeepsTheWorkspaceAndTheVariables(t *testing.T) {
	u := newOperator(t, `
		variable "size" { default = "small" }
		variable "zone" { default = "" }
		resource "terraform_data" "server" { input = [var.size, var.zone] }`)
	u.Write(enginetest.Files{"big.tfvars": `size = "large"`})
	u.Run("workspace", "new", "production")
	plan := []string{"plan", "--target=terraform_data.s*", "--var=size=overridden", "--var-file=big.tfvars", "--var=zone=PLANTED"}
	named := "Root module `" + filepath.Base(u.Dir) + "`, workspace `production`."

	comment, log := u.call(exitDone, append(plan, "--markdown", "--timings")...)
	assert.Contains(t, comment, named)
	assert.Regexp(t, `\nTF_WORKSPACE=production tfclosure apply .*--var-file big.tfvars`, comment)
	assert.Regexp(t, `Took .*finding the scope.*planning`, log)
	assert.NotContains(t, u.text(exitDone, append(plan, "--bundle=p.bundle")...), "Took")
	assert.Regexp(t, `(?m)planned .* terraform_data.s\*$`, u.text(exitDone, "runs", "list"))

	// A saved plan's reader has neither its workspace nor its flags.
	u.Run("workspace", "select", "default")
	assert.Contains(t, u.text(exitDone, "show", "p.bundle", "--markdown"), named)
	applied, err := u.shell(u.json(exitDone, "show", "p.bundle").Command + " >/dev/null").CombinedOutput()
	require.NoError(t, err, "%s", applied)
	advised := regexp.MustCompile(`follow it with a full plan: (.*)`).FindSubmatch(applied)
	require.NotNil(t, advised, "%s", applied)
	assert.NotContains(t, string(advised[1]), "PLANTED")
	out, err := u.shell("export TF_VAR_size=overridden TF_VAR_zone=PLANTED; " + string(advised[1]) + " --detailed-exitcode").CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func TestWhatIsPrintedHidesTheSameValues(t *testing.T) {
	u := newOperator(t, `resource "terraform_data" "server" { input = "PLANTED" }`)
	u.text(exitDone, "plan", "--target=terraform_data.server", "--out=p.spec")
	assert.Contains(t, u.json(exitDone, "show", "p.spec", "--no-values").Command, " --no-values")

	applied, err := u.shell(u.json(exitDone, "show", "p.spec", "--hide=terraform_data.*").Command).CombinedOutput()
	require.NoError(t, err, "%s", applied)
	assert.NotContains(t, string(applied), "PLANTED")
	assert.Regexp(t, `follow it with a full plan: .* --hide 'terraform_data\.\*'`, string(applied))
}
