package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// linkedRoot has a resource that its first output comes from, and one that no change reaches.
func linkedRoot(reads, input string) string {
	text := "terraform {\n  backend \"local\" {}\n}\n"
	if reads != "" {
		text += fmt.Sprintf("data \"terraform_remote_state\" \"up\" {\n  backend = \"local\"\n  config = { path = \"../%s/terraform.tfstate\" }\n}\n", reads)
		text += `resource "terraform_data" "bystander" { input = data.terraform_remote_state.up.outputs.constant }` + "\n"
	}
	return text + `resource "terraform_data" "main" { input = "${` + input + `}+" }
output "value" { value = terraform_data.main.output }
output "constant" { value = 1 }
`
}

const sharedModule = `resource "terraform_data" "name" { input = "old" }
output "name" { value = terraform_data.name.output }`

// newRepository returns a committed repository, in which edge reads app, which reads network, which calls a module.
func newRepository(t *testing.T, engine string) *operator {
	const upstream = "data.terraform_remote_state.up.outputs.value"
	w := enginetest.New(t, engine, enginetest.Files{
		"network/main.tf":        linkedRoot("", "module.shared.name") + `module "shared" { source = "../../modules/shared" }`,
		"app/main.tf":            linkedRoot("network", upstream),
		"edge/main.tf":           linkedRoot("app", upstream),
		"alone/main.tf":          linkedRoot("", "1"),
		"../modules/shared/m.tf": sharedModule,
		"../.gitignore":          ".terraform*\n*.tfstate*\n",
	})
	w.Commit()
	return &operator{Workspace: w, t: t}
}

func (u *operator) in(dir string) *operator {
	return &operator{Workspace: &enginetest.Workspace{T: u.t, Engine: u.Engine, Dir: u.Path(dir)}, t: u.t}
}

func (u *operator) editSharedModule() {
	u.Write(enginetest.Files{"../modules/shared/m.tf": strings.Replace(sharedModule, "old", "new", 1)})
}

func TestAChangeIsAppliedThroughThreeLinkedRoots(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		repository := newRepository(t, engine)
		order := []string{"network", "app", "edge"}
		for _, dir := range order {
			repository.in(dir).Run("init")
			repository.in(dir).Run("apply", "-auto-approve")
		}
		repository.editSharedModule()

		text, _ := repository.call(exitChanges, "affected", "--changed", "HEAD", "--json", "--detailed-exitcode")
		file := filepath.Join(t.TempDir(), "affected.json")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		var found struct {
			Roots []struct {
				Dir   string
				Stage int
			}
		}
		require.NoError(t, json.Unmarshal([]byte(text), &found))
		require.Equal(t, "[{network 0} {app 1} {edge 2}]", fmt.Sprint(found.Roots))

		for _, root := range found.Roots {
			applied := repository.in(root.Dir).json(exitDone, "apply", "--affected", file, "--confirm-scope", "--engine", engine)
			assert.True(t, applied.Committed)
			assert.Contains(t, applied.Scope.Write, "terraform_data.main")
			assert.NotContains(t, fmt.Sprint(applied.Scope.Write), "bystander")
		}
		for _, dir := range order {
			repository.in(dir).Run("plan", "-detailed-exitcode") // it fails unless the plan is empty
		}
		assert.Equal(t, "new+++", string(repository.in("edge").Run("output", "-raw", "value")))
	})
}

func TestAffectedPrintsEveryForm(t *testing.T) {
	t.Parallel()
	u := newRepository(t, "git") // no engine runs
	assert.Equal(t, "Affected: none of 4 roots.\n", u.text(exitDone, "affected", "--changed", "HEAD", "--detailed-exitcode"))

	u.editSharedModule()
	for format, want := range map[string]string{
		"text":     "  app (after network)\n    terraform_data.main: reads the output value of network (app/main.tf:9)\n",
		"markdown": "- `app`, after `network`\n",
		"mermaid":  "  r0 --> r1\n",
	} {
		text := u.text(exitDone, "affected", "--changed", "HEAD", "--format", format)
		assert.Contains(t, text, want)
		assert.Contains(t, text, "no transaction across states")
	}
	text := u.text(exitDone, "affected", "--changed", "HEAD", "--skip-root", "edge", "--skip-link", "app=*", "--add-link", "alone=network")
	assert.Contains(t, text, "alone (after network)")
	assert.Contains(t, text, "2 of 3 roots")

	u.Commit()
	assert.Contains(t, u.text(exitDone, "affected", "--changed", "HEAD~1"), "3 of 4 roots")
	assert.Contains(t, u.text(exitDone, "affected", "--changed", "HEAD~1", "--to", "HEAD~1"), "none of 4 roots")
	assert.Equal(t, []diag.Code{diag.RevisionNotUsable}, u.json(exitError, "affected", "--changed", "missing").codes(diag.Error))
	for _, args := range [][]string{nil, {"--changed", "HEAD", "--add-link", "app"}, {"--changed", "HEAD", "--format", "dot"}} {
		assert.Equal(t, []diag.Code{diag.Usage}, u.json(exitError, append([]string{"affected"}, args...)...).codes(diag.Error), args)
	}
}

func TestASelectionTakesOnlyAFileThatKnowsItsRoot(t *testing.T) {
	t.Parallel()
	u := newRepository(t, "git")
	u.Write(enginetest.Files{"new/main.tf": "provider \"terraform\" {}\n"})
	all, _ := u.call(exitDone, "affected", "--changed", "HEAD", "--json")
	some, _ := u.call(exitDone, "affected", "--changed", "HEAD", "--json", "--skip-root", "new")
	failed, _ := u.call(exitError, "affected", "--changed", "missing", "--json")

	root := u.in("new")
	root.stdin = "\ufeff" + all
	assert.Equal(t, []string{"*"}, root.json(exitDone, "scope", "--affected", "-").Scope.Write)
	u.Write(enginetest.Files{"new/.terragrunt-cache/x/main.tf": ""})
	cached := u.in("new/.terragrunt-cache/x")
	cached.stdin = all
	assert.Equal(t, []string{"*"}, cached.json(exitDone, "scope", "--affected", "-").Scope.Write)
	for text, code := range map[string]diag.Code{
		some: diag.TargetNotFound, failed: diag.Usage, "": diag.Usage, strings.Replace(all, `"1.0"`, `"2.0"`, 1): diag.Usage,
	} {
		root.stdin = text
		assert.Equal(t, []diag.Code{code}, root.json(exitError, "scope", "--affected", "-").codes(diag.Error), text)
	}
}

func TestAffectedSelectsTheInstancesThatChangedDoes(t *testing.T) {
	t.Parallel()
	const tenants = `
terraform {
  backend "local" {}
}
locals { sizes = { a = 1, b = %d } }
resource "terraform_data" "db" {
  for_each = local.sizes
  input    = each.value
}`
	w := enginetest.Applied(t, "tofu", enginetest.Files{"main.tf": fmt.Sprintf(tenants, 1), ".gitignore": ".terraform*\n*.tfstate*\n"})
	w.Commit()
	w.Write(enginetest.Files{"main.tf": fmt.Sprintf(tenants, 2)})
	u := &operator{Workspace: w, t: t}
	u.stdin, _ = u.call(exitDone, "affected", "--changed", "HEAD", "--json")
	assert.Equal(t, []string{`terraform_data.db["b"]`}, u.json(exitDone, "scope", "--affected", "-").Scope.Write)

	u.stdin = strings.Replace(u.stdin, `"since": "`, `"since": "0`, 1)
	assert.Equal(t, []string{"terraform_data.db"}, u.json(exitDone, "scope", "--affected", "-").Scope.Write, "the clone lacks the commit")
}
