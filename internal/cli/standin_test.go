//go:build unix

package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

const standInConfig = `
variable "size" { default = 1 }
resource "terraform_data" "app" { input = var.size }
resource "terraform_data" "other" {}
output "size" { value = terraform_data.app.output }
output "secret" {
  value     = "hunter2"
  sensitive = true
}`

func standInOn(t *testing.T, engine string, files enginetest.Files) (u *operator, sh func(script string) string) {
	u = &operator{t: t, Workspace: enginetest.New(t, engine, files)}
	return u, func(script string) string {
		t.Helper()
		return u.script(u.Dir, []string{"TFCLOSURE_ENGINE=" + engine}, script)
	}
}

func eventsIn(t *testing.T, stream string) (types []string) {
	for line := range strings.Lines(stream) {
		var event struct{ Type string }
		require.NoError(t, json.Unmarshal([]byte(line), &event), line)
		types = append(types, event.Type)
	}
	return types
}

func TestStandInSpeaksAsTheEngine(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		u, sh := standInOn(t, engine, enginetest.Files{"main.tf": standInConfig})
		u.Run("apply", "-auto-approve")
		const scoped = " -target=terraform_data.app -var size=2"
		for _, command := range []string{"plan -json", "apply -json -auto-approve"} {
			own := sh("cp terraform.tfstate before; " + engine + " " + command + scoped + " | grep -v diagnostic; cp before terraform.tfstate")
			ours := sh("tfclosure-engine " + command + scoped + " | grep -v diagnostic")
			assert.Equal(t, eventsIn(t, own), eventsIn(t, ours), command)
			assert.NotContains(t, ours, "hunter2")
		}
		assert.Equal(t, "2 0 1\n", sh(`
			tfclosure-engine plan -refresh=false -detailed-exitcode >/dev/null || changes=$?
			tfclosure-engine plan -minimal-refresh -detailed-exitcode -var size=2 >/dev/null
			tfclosure-engine plan -target=terraform_data.app -var nothing=1 >/dev/null || failed=$?
			echo $changes 0 $failed`))
		refreshed := sh("TFCLOSURE_PENDING=1 tfclosure-engine plan -no-color")
		assert.Contains(t, refreshed, "terraform_data.app: Refreshing")
		assert.NotContains(t, refreshed, "terraform_data.other")

		assert.Contains(t, sh("! echo no | tfclosure-engine destroy -target=terraform_data.other"), "Destroy cancelled.")
		assert.Contains(t, sh("echo yes | tfclosure-engine destroy -exclude=terraform_data.app"), "Destroy complete! Resources: 1 destroyed.")
	})
}

func TestStandInsPlanAppliesInAnotherClone(t *testing.T) {
	t.Parallel()
	_, sh := standInOn(t, "terraform", enginetest.Files{"first/main.tf": standInConfig, "second/main.tf": standInConfig})
	said := sh(`
		tfclosure-engine -chdir=first plan -target=terraform_data.app -out=../plan >/dev/null
		rm -r first && cd second
		tfclosure-engine show -no-color ../plan
		tfclosure-engine apply -no-color ../plan
		! tfclosure-engine apply ../plan
		terraform plan -out=own >/dev/null
		tfclosure-engine apply -no-color own`)
	assert.Regexp(t, `(?s)terraform_data.app will be created.*Resources: 1 added.*size = 1.*terraform_data.other: Creating`, said)
}

func TestStandInTakesThePlansOwnValuesAgain(t *testing.T) {
	t.Parallel()
	_, sh := standInOn(t, "terraform", enginetest.Files{
		"main.tf":     standInConfig + "\n" + `variable "tags" { type = map(list(string)) }`,
		"plan.tfvars": `tags = { a = ["x"], b = [] }`,
		"same.json":   `{"size": 1, "tags": {"b": [], "a": ["x"]}, "undeclared": 0}`,
	})
	said := sh(`
		TFCLOSURE_PENDING=1 tfclosure-engine plan -no-color -var-file=plan.tfvars -out=plan
		! tfclosure-engine apply -var 'tags={ a = ["y"], b = [] }' plan 2>&1 || exit
		! tfclosure-engine apply -var-file=same.json -var size=2 plan 2>&1 || exit
		tfclosure-engine apply -var size=2 -var-file=same.json -var 'tags={ a = ["x"], b = [] }' plan`)
	assert.Regexp(t, `(?s)tags cannot be given.*size cannot be given.*Resources: 2 added`, said)
	assert.NotContains(t, said, "Warning")
}

func TestAFailedPlanOfTheStandInLeavesNoEarlierOne(t *testing.T) {
	t.Parallel()
	u, sh := standInOn(t, "terraform", enginetest.Files{"main.tf": standInConfig + `
		resource "terraform_data" "guard" {
		  lifecycle {
		    precondition {
		      condition     = var.size == 1
		      error_message = "too large"
		    }
		  }
		}`})
	const plan = "tfclosure-engine plan -target=terraform_data.app -out=plan"
	assert.Contains(t, sh(plan+"; ! "+plan+" -var size=2 2>&1"), "too large")
	assert.NoFileExists(t, u.Path("plan"))
}

func TestStandInAsksBeforeItGoesBeyondTheTargets(t *testing.T) {
	t.Parallel()
	u, sh := standInOn(t, "terraform", enginetest.Files{"main.tf": `
		variable "release" { default = 1 }
		resource "terraform_data" "image" { input = var.release }
		resource "terraform_data" "server" {
		  lifecycle { replace_triggered_by = [terraform_data.image] }
		}`})
	u.Run("apply", "-auto-approve")
	const apply = "tfclosure-engine apply -no-color -auto-approve -target=terraform_data.image -var release=2"
	before := u.Read("terraform.tfstate")
	assert.Regexp(t, `(?s)terraform_data.server: .*TFCLOSURE_CONFIRM_SCOPE=1`, sh("! "+apply+" 2>&1"))
	assert.Equal(t, before, u.Read("terraform.tfstate"))
	assert.Contains(t, sh("TFCLOSURE_CONFIRM_SCOPE=1 "+apply), "1 added, 1 changed, 1 destroyed")
}

func TestStandInHandsOverWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	u, sh := standInOn(t, "terraform", enginetest.Files{"main.tf": standInConfig})
	assert.Equal(t, "3\n", sh(`echo 1+2 | tfclosure-engine console`))
	assert.Equal(t, "1\n", sh(`tfclosure-engine nonsense || echo $?`))
	assert.Equal(t, sh("terraform plan"), sh("tfclosure-engine plan"))
	u.Write(enginetest.Files{"pid/terraform": "#!/bin/sh\necho $$\n"})
	processes := strings.Fields(sh(`chmod +x pid/terraform; TFCLOSURE_ENGINE="$PWD/pid/terraform" sh -c 'echo $$; exec tfclosure-engine validate'`))
	assert.Equal(t, processes[0], processes[1], "the engine is the process that was started, and so gets its signals")
	assert.Contains(t, sh("tfclosure-engine plan -target=terraform_data.app -state=other 2>&1 >/dev/null"), "unscoped: flag provided but not defined: -state")
	assert.NoDirExists(t, u.Path(".tfclosure"))

	// It passes over itself, and over a wrapper that leads back to it.
	require.NoError(t, os.Mkdir(u.Path("wrapper"), 0o755))
	require.NoError(t, os.WriteFile(u.Path("wrapper/terraform"), []byte("#!/bin/sh\nexec tfclosure-engine \"$@\"\n"), 0o755))
	said := u.script(u.Dir, nil, asTerraform+`PATH="$PWD/wrapper:$PATH"; terraform apply -no-color -auto-approve -target=terraform_data.other`)
	assert.Regexp(t, `(?s)tfclosure has planned.*Resources: 1 added`, said)
}

func TestAKilledStandInKeepsItsResultOutsideTerragruntsCache(t *testing.T) {
	t.Parallel()
	const root = "unit/.terragrunt-cache/copy"
	u, sh := standInOn(t, "terraform", enginetest.Files{root + "/main.tf": pausing})
	cmd := u.shell("cd " + root + "; TFCLOSURE_ENGINE=terraform exec tfclosure-engine apply -auto-approve '-target=terraform_data.slow[0]'")
	require.NoError(t, cmd.Start())
	u.await(root + "/0.started")
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	require.Eventually(t, func() bool {
		committed, _ := filepath.Glob(u.Path("unit/.tfclosure/applies/*/committed"))
		return len(committed) > 0
	}, time.Minute, 20*time.Millisecond)
	assert.NoDirExists(t, u.Path(root+"/.tfclosure"))
	assert.Contains(t, string(u.Read(root+"/terraform.tfstate")), "tainted")
	assert.Contains(t, sh("cd "+root+"; ! terraform plan -no-color 2>&1"), "state lock")
	sh("cd " + root + "; tfclosure-engine state recover; terraform plan -lock-timeout=1m")
}

const (
	terragruntRoot = `
		remote_state {
		  backend  = "local"
		  generate = { path = "backend.tf", if_exists = "overwrite" }
		  config   = { path = "${get_parent_terragrunt_dir()}/states/${basename(get_terragrunt_dir())}.tfstate" }
		}
		terraform {
		  extra_arguments "size" {
		    commands  = ["plan"]
		    arguments = ["-var", "size=7"]
		  }
		  after_hook "note" {
		    commands = ["apply"]
		    execute  = ["sh", "-c", "echo ${basename(get_terragrunt_dir())} >>${get_parent_terragrunt_dir()}/hooks.txt"]
		  }
		}`
	terragruntUnit = `
		include "root" { path = find_in_parent_folders("root.hcl") }
		terraform { source = find_in_parent_folders("module") }
		`
)

func TestStandInUnderTerragrunt(t *testing.T) {
	enginetest.Need(t, "terragrunt")
	t.Parallel()
	u, sh := standInOn(t, "tofu", enginetest.Files{
		"root.hcl": terragruntRoot,
		"module/main.tf": `
			variable "size" { default = 0 }
			variable "upstream" { default = "none" }
			resource "terraform_data" "app" { input = "${var.upstream}-${var.size}" }
			resource "terraform_data" "other" {}
			output "name" { value = terraform_data.app.output }`,
		"catalog/network/terragrunt.hcl": terragruntUnit,
		"catalog/app/terragrunt.hcl": terragruntUnit + `
			dependency "network" {
			  config_path  = "../network"
			  mock_outputs = { name = "mock" }
			}
			inputs = { upstream = dependency.network.outputs.name }`,
		"live/terragrunt.stack.hcl": `
			unit "network" {
			  source = "../catalog/network"
			  path   = "network"
			}
			unit "app" {
			  source = "../catalog/app"
			  path   = "app"
			}`,
	})
	runAll := func(command string) string {
		return sh(`cd live; export TG_TF_PATH=tfclosure-engine TFCLOSURE_PENDING=1; terragrunt run --all --non-interactive --no-color -- ` + command)
	}
	assert.Contains(t, runAll("plan -out="+u.Path("last.plan")), `"mock-7"`)
	runAll("apply -var size=7")
	assert.Equal(t, "network\napp\n", string(u.Read("hooks.txt")))
	assert.Contains(t, string(u.Read("states/app.tfstate")), "none-7-7")
	assert.Contains(t, runAll("plan -detailed-exitcode"), "Refreshing")

	require.NoError(t, os.RemoveAll(u.Path("live/.terragrunt-stack")))
	assert.NotContains(t, runAll("plan -detailed-exitcode"), "Refreshing", "the proofs have outlived the cache")
}
