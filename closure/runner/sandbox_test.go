package runner_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/target"
)

const everyFormOfPath = `
variable "v" {
  default = "other.tf"
  validation {
    condition     = fileexists(var.v) && !strcontains(abspath(var.v), "mirror")
    error_message = "No."
  }
}
resource "terraform_data" "paths" {
  input = [
    var.v, fileset("site", "*.html"), fileset(path.module, "*.tf"), fileset("../beside", "*"), fileset([".", "*.tf"]...),
    fileset(".", "../beside/*"), filemd5("other.tf"), filemd5("../beside/x.tf"), templatefile(["other.tf", {}]...),
    abspath(path.root), abspath("../x"), abspath([path.module]...), abspath(toset(["a"])...), core::abspath("."), abspath(<<-EOT
      here
    EOT
    ),
  ]
}`

func TestTheCheckoutsPathDoesNotShow(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, nil)
		top := w.Dir
		w.Dir = filepath.Join(top, "infra [prod] {a,b} ${x}", "e\u0301")
		w.Write(enginetest.Files{
			"main.tf": everyFormOfPath, "other.tf": `resource "terraform_data" "other" {}`, "site/a.html": "a", "../beside/x.tf": "",
		})
		require.NoError(t, os.Symlink(filepath.Dir(w.Dir), filepath.Join(top, "to-parent")))
		require.NoError(t, os.Symlink(w.Dir, filepath.Join(top, "to-root")))
		request := runner.Request{Targets: setOf(t, "terraform_data.paths"), Verify: true}
		for _, options := range []runner.Options{
			{Dir: filepath.Join(top, "to-root")},
			{Dir: filepath.Join(top, "to-parent", "e\u0301"), StartDir: filepath.Join(top, "to-parent")},
		} {
			options.Engine = engine
			r, err := runner.New(t.Context(), options)
			require.NoError(t, err)
			_, err = r.Plan(t.Context(), request)
			require.NoError(t, err, options.Dir)
		}
		request.Verify = false
		_, err := runnerFor(t, w).Apply(t.Context(), request, runner.ApplyOptions{Confirm: true})
		require.NoError(t, err, "the apply finds the values that were planned")
	})
}

func TestWhatCannotBeHiddenIsRefusedOrWarnedOf(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", nil)
	w.Dir = filepath.Join(w.Dir, "a[1]")
	w.Write(enginetest.Files{"t.tftpl": `${abspath(".")}`, "reads.tftpl": `${file(name)}`, "source.tftpl": `${file("main.tf")}`, "main.tf": `
variable "name" { default = "main.tf" }
variable "template" { default = "t.tftpl" }
locals { template = "$${abspath(\".\")}" }
data "local_file" "computed" { filename = "${path.module}/${var.name}" }
resource "terraform_data" "computed" { input = data.local_file.computed.id }
resource "terraform_data" "in_a_template" { input = templatefile(var.template, {}) }
resource "terraform_data" "from_above" { input = fileset("..", "*/main.tf") }
resource "terraform_data" "source" { input = templatefile("source.tftpl", {}) }
resource "terraform_data" "any_file" { input = templatefile("reads.tftpl", { name = "t.tftpl" }) }
resource "terraform_data" "hashed_file" { input = md5(templatefile("t.tftpl", {})) }
resource "terraform_data" "hashed_string" { input = md5(templatestring(local.template, {})) }`})
	w.Run("init")
	for name, refused := range map[string]bool{
		"computed": true, "in_a_template": true, "from_above": true, "hashed_file": true, "hashed_string": true, "source": true, "any_file": false,
	} {
		result, err := planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, "terraform_data."+name)})
		if refused {
			assert.ErrorIs(t, err, diag.Unproven, name)
			continue
		}
		require.NoError(t, err, name)
		assert.True(t, slices.ContainsFunc(result.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == diag.Unproven }), name)
	}
}

func TestProgramsSeeTheUsersEnvironment(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"main.tf": `
locals { seen = "$${TF_WORKSPACE-unset} $${TF_DATA_DIR-unset}" }
data "external" "env" { program = ["sh", "-c", "echo \"{\\\"seen\\\": \\\"${local.seen}\\\"}\""] }
resource "terraform_data" "r" {
  provisioner "local-exec" {
    command = "echo ${terraform.workspace} ${data.external.env.result.seen} ${local.seen} >seen"
  }
}`})
		w.Run("init")
		w.Run("workspace", "new", "prod")
		_, err := runnerFor(t, w).Apply(t.Context(), runner.Request{Targets: setOf(t, "terraform_data.r")}, runner.ApplyOptions{Confirm: true})
		require.NoError(t, err)
		assert.Equal(t, "prod unset unset unset unset\n", string(w.Read("seen")))

		previous := w.Path(".terraform")
		for _, dataDir := range []string{"../data", w.Path("../absolute")} {
			next := dataDir
			if !filepath.IsAbs(next) {
				next = w.Path(next)
			}
			require.NoError(t, os.Rename(previous, next))
			previous = next
			request := runner.Request{Targets: setOf(t, "terraform_data.r")}
			result, err := planWith(t, w, runner.Options{Env: []string{"TF_DATA_DIR=" + dataDir}}, request)
			require.NoError(t, err, dataDir)
			assert.True(t, result.Plan.IsNoOp(), dataDir)
		}
	})
}

// A program that lists its directory finds the real files, and the engine finds what the program has written.
func TestProvidersWorkInTheRealRootModule(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"other.tf": `resource "terraform_data" "other" {}`, "code.py": "", "main.tf": `
data "external" "build" {
  program = ["sh", "-c", <<-EOT
    mkdir -p out && find . -maxdepth 1 -type f -name '[a-z]*.*' | sort | xargs >out/list
    echo '{"path": "out/list"}'
  EOT
  ]
}
resource "terraform_data" "r" { input = file(data.external.build.result.path) }`})
		w.Run("init")
		request := runner.Request{Targets: setOf(t, "terraform_data.r")}
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		change, _ := result.Plan.Change(target.Object{Address: target.MustParse("terraform_data.r")})
		assert.Equal(t, `"./code.py ./main.tf ./other.tf\n"`, change.After().Attr("input").String())
		assert.Empty(t, result.Diagnostics)

		require.NoError(t, os.RemoveAll(w.Path("out")))
		result, err = planWith(t, w, runner.Options{NoRelay: true}, request)
		require.NoError(t, err)
		require.Len(t, result.Diagnostics, 1)
		assert.Equal(t, diag.Unproven, result.Diagnostics[0].Code)
		assert.FileExists(t, w.Path("out/list"), "what is written in the mirror is kept")
	})
}

func TestWithoutTheRelayOnlyWhatReachesADataSourceIsCopied(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "tofu", enginetest.Files{"src/a": "", "data/b": "", "team/c": "", "main.tf": `
locals {
  dir  = "src"
  tags = { team = "team" }
}
resource "terraform_data" "first" { input = { owner = "data" } }
data "external" "kinds" {
  program = ["sh", "-c", "printf '{\"copied\": \"%s\"}' \"$(find src data team -maxdepth 0 -type d)\"", local.dir]
}
resource "terraform_data" "r" {
  for_each = toset([data.external.kinds.result.copied])
  input    = [local.tags, terraform_data.first.id]
}`})
	w.Run("init")
	result, err := planWith(t, w, runner.Options{NoRelay: true}, runner.Request{Targets: setOf(t, "terraform_data.r")})
	require.NoError(t, err)
	_, planned := result.Plan.Change(target.Object{Address: target.MustParse(`terraform_data.r["src"]`)})
	assert.True(t, planned)
}
