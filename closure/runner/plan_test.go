package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
)

func planWith(t testing.TB, w *enginetest.Workspace, options runner.Options, request runner.Request) (*runner.Result, error) {
	t.Helper()
	options.Dir, options.Engine = w.Dir, w.Engine
	r, err := runner.New(t.Context(), options)
	require.NoError(t, err)
	return r.Plan(t.Context(), request)
}

// verified plans the targets, and fails unless the engine's full plan agrees.
func verified(t testing.TB, w *enginetest.Workspace, targets ...string) *runner.Result {
	t.Helper()
	result, err := planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, targets...), Verify: true})
	require.NoError(t, err)
	require.Positive(t, result.Parity.Compared())
	return result
}

func TestPathsMeanWhatTheyMeanInTheRealTree(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{
			"main.tf": "\ufeff" + strings.ReplaceAll(`
locals { own = "other.tf" }
resource "terraform_data" "paths" {
  input = [
    fileset(".", "**/*.tf"), fileset(path.module, "*.tf"), [for path in ["other.tf", "../up.txt"] : filemd5(path)],
    file(local.own), fileexists("other.tf"), abspath("x/.."), abspath(""), abspath("/etc"), path.cwd,
    templatefile("deep/t.tftpl", {}), <<-EOT
      ${abspath(path.root)}
    EOT
  ]
}
module "json" { source = "./deep" }`, "\n", "\r\n"),
			"other.tf":          `resource "terraform_data" "other" {}`,
			"../up.txt":         "up",
			"deep/t.tftpl":      `${file("../up.txt")}`,
			"deep/main.tf.json": `{"resource": {"terraform_data": {"r": {"input": ["${path.module}", "${abspath(path.module)}/\"q\"", "${filemd5(\"${path.module}/main.tf.json\")}"]}, "s": {}}}}`,
		})
		w.Run("init")
		verified(t, w, "terraform_data.paths", "module.json.terraform_data.r")
	})
}

func TestPathsWhereFewReferencesAreAllowed(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{
			"main.tf": `
module "m" { source = "./m" }
data "terraform_remote_state" "sibling" {
  backend   = "local"
  workspace = "shared"
  defaults  = { where = jsonencode({ root = path.root }), file = format("%s/x", path.module) }
}`,
			"terraform.tfstate.d/shared/terraform.tfstate": `{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "x"}`,
			"m/allowed": "a",
			"m/main.tf": `
variable "v" {
  default = "a"
  validation {
    condition     = var.v == file("${path.module}/allowed")
    error_message = "No."
  }
}
resource "terraform_data" "r" {
  input = var.v
  provisioner "local-exec" {
    when    = destroy
    command = "echo ${abspath(path.module)} ${file("${path.module}/allowed")}"
  }
}`})
		w.Run("init")
		verified(t, w, "module.m", "data.terraform_remote_state.sibling")
	})
}

func TestChangedAndFileFollowLinks(t *testing.T) {
	w := enginetest.New(t, "tofu", enginetest.Files{
		"main.tf":        "module \"m\" { source = \"./current\" }\nlocals { name = \"note.txt\" }\nresource \"terraform_data\" \"reader\" { input = file(local.name) }",
		"note.txt":       "note",
		"v1/main.tf":     `resource "terraform_data" "r" { input = 1 }`,
		"v2/main.tf":     `resource "terraform_data" "r" { input = 2 }`,
		"../common/x.tf": `resource "terraform_data" "shared" {}`,
	})
	require.NoError(t, errors.Join(os.Symlink("v1", w.Path("current")), os.Symlink("../common/x.tf", w.Path("linked.tf"))))
	w.Commit()
	w.Run("init")
	w.Run("apply", "-auto-approve")
	require.NoError(t, errors.Join(os.Remove(w.Path("current")), os.Symlink("v2", w.Path("current")), os.RemoveAll(w.Path(".terraform"))))
	w.Run("init")
	for want, request := range map[string]runner.Request{"terraform_data.shared": {Files: []string{"../common/x.tf"}}, "module.m.terraform_data.r": {ChangedSince: "HEAD"}} {
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		assert.Equal(t, want, result.Scope.Write().String())
	}
}

func TestUnusedProvidersAndAliasesAreCut(t *testing.T) {
	const child = `
resource "random_id" "a" {
  provider    = random.a
  byte_length = 1
}
resource "random_id" "b" {
  provider    = random.b
  byte_length = 1
}
resource "null_resource" "unused" {}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{
			"main.tf": `
terraform {
  required_version = ">= 1.0"
  required_providers {
    random = { source = "hashicorp/random" }
    null   = { source = "hashicorp/null" }
  }
}
provider "random" { alias = "one" }
provider "random" { alias = "two" }
module "native" {
  source = "./native"
  providers = {
    random.a = random.one, # the first
    random.b = random.two
    null     = null
  }
}`,
			"calls.tf.json":    `{"module": {"json": {"source": "./json", "providers": {"random.a": "random.two", "random.b": "random.one"}}}}`,
			"native/main.tf":   "terraform {\n required_providers {\n random = {\n configuration_aliases = [\n random.a,\n random.b]\n source = \"hashicorp/random\" }\n null = { source = \"hashicorp/null\" }\n }\n}" + child,
			"json/main.tf":     child,
			"json/req.tf.json": `{"terraform": {"required_providers": {"random": {"source": "hashicorp/random", "configuration_aliases": ["random.a", "random.b"]}}}}`,
		})
		w.Run("init")
		targets := []string{"module.native.random_id.a", "module.json.random_id.b"}
		assert.NotContains(t, fmt.Sprint(slices.Collect(verified(t, w, targets...).Scope.Validation())), "provider.random.two")

		unused, err := filepath.Glob(w.Path(".terraform/providers/*/hashicorp/null"))
		require.NoError(t, err)
		require.NoError(t, os.RemoveAll(unused[0]))
		_, err = planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, targets...)})
		require.NoError(t, err, "a provider outside the closure is not even looked at")
		_, err = planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, "module.json.null_resource.unused")})
		assert.ErrorIs(t, err, diag.NotInitialized)
	})
}

func TestAFunctionNeedsItsProviderButNoResourceOfIt(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"main.tf": `
terraform {
  required_providers { time = { source = "hashicorp/time" } }
}
resource "time_static" "other" {}
resource "terraform_data" "r" { input = provider::time::rfc3339_parse("2020-01-02T03:04:05Z").year }`})
		w.Run("init")
		assert.Zero(t, verified(t, w, "terraform_data.r").Scope.Read().Len())
	})
}

func TestAnOrphanBringsItsProvidersDependencies(t *testing.T) {
	const provider = `
resource "terraform_data" "settings" { input = false }
provider "tls" {
  alias = "edge"
  proxy { from_env = terraform_data.settings.input }
}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": provider + "\nresource \"tls_private_key\" \"old\" {\n provider = tls.edge\n algorithm = \"ED25519\"\n}"})
		w.Write(enginetest.Files{"main.tf": provider})
		assert.Equal(t, "terraform_data.settings", verified(t, w, "tls_private_key.old").Scope.Read().String())
	})
}

func TestEngineErrorsPointAtTheUsersLines(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{
			"main.tf":        `module "m" { source = "../lib" }`,
			"../lib/main.tf": "resource \"terraform_data\" \"cut\" {\n}\n\nlocals {\n  cut = [\n  ]\n  bad = tonumber(path.module)\n}\nresource \"terraform_data\" \"r\" { input = local.bad }",
		})
		w.Run("init")
		_, err := planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, "module.m.terraform_data.r")})
		require.ErrorIs(t, err, diag.EngineError)
		assert.Equal(t, "../lib/main.tf:7", diag.From(err)[0].Range.String())
	})
}

func TestTwoStagePlanNamesTheFirstStage(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": `resource "terraform_data" "old" {}`})
		w.Write(enginetest.Files{"more.tf": `
resource "terraform_data" "origin" {}
locals { keys = toset([terraform_data.origin.id, terraform_data.old.id]) }
resource "terraform_data" "item" { for_each = local.keys }`})
		for _, request := range []runner.Request{{All: true}, {Targets: setOf(t, "terraform_data.item")}} {
			_, err := planWith(t, w, runner.Options{}, request)
			require.ErrorIs(t, err, diag.UnknownInstances)
			assert.ErrorContains(t, err, "Runner.Apply with terraform_data.origin in Request.Targets")
		}
	})
}

func TestVariablesAndInheritedArguments(t *testing.T) {
	w := enginetest.New(t, "tofu", enginetest.Files{
		"main.tf":     "variable \"a\" {}\nvariable \"b\" {}\nvariable \"c\" {}\nresource \"terraform_data\" \"r\" { for_each = toset([var.a, var.b, var.c]) }",
		"../x.tfvars": "b = \"file\"\nc = \"weaker\"",
	})
	result, err := planWith(t, w, runner.Options{Env: []string{"TF_VAR_a=env", "TF_VAR_b=weaker", "TF_CLI_ARGS_plan=-destroy -var-file ../x.tfvars"}},
		runner.Request{Files: []string{"main.tf"}, Vars: []runner.Var{{Name: "c", Value: "flag"}}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{`terraform_data.r["env"]`: "create", `terraform_data.r["file"]`: "create", `terraform_data.r["flag"]`: "create"}, scenario.Observe(result.Plan).Changes)
	assert.Contains(t, result.Diagnostics[0].Summary, "-destroy in TF_CLI_ARGS_plan is ignored")
}

func TestRefreshModes(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": "resource \"local_file\" \"f\" {\n filename = \"out.txt\"\n content = \"x\"\n}"})
		require.NoError(t, os.Remove(w.Path("out.txt")))
		request := runner.Request{Targets: setOf(t, "local_file.f"), NoRefresh: true}
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		assert.True(t, result.Plan.IsNoOp())

		request.NoRefresh, request.RefreshOnly = false, true
		result, err = planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		assert.Len(t, slices.Collect(result.Plan.Drift()), 1)

		replace := runner.Request{All: true}
		replace.Destroy, replace.Replace = true, request.Targets
		for _, forbidden := range []runner.Request{
			replace, {All: true, MinimalRefresh: true}, {All: true, NoRefresh: true, RefreshOnly: true},
			{All: true, NoRefresh: true, MinimalRefresh: true}, {All: true, RefreshOnly: true, MinimalRefresh: true},
		} {
			_, err := planWith(t, w, runner.Options{Progress: func(runner.Event) { t.Error("it has started") }}, forbidden)
			assert.ErrorIs(t, err, diag.Usage)
		}
	})
}

func TestADataSourceThatReadsTheRootIsRefused(t *testing.T) {
	w := enginetest.New(t, "tofu", enginetest.Files{"main.tf": `data "local_file" "self" { filename = "${path.module}/main.tf" }`})
	_, err := planWith(t, w, runner.Options{}, runner.Request{Targets: setOf(t, "data.local_file.self")})
	assert.ErrorIs(t, err, diag.Unproven)
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func TestPlanLeavesNothingBehindEvenIfCanceled(t *testing.T) {
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": `resource "terraform_data" "r" {}`})
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	before := snapshot(t, filepath.Dir(w.Dir))
	for _, interrupt := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		r, err := runner.New(ctx, runner.Options{Dir: w.Dir, Engine: w.Engine, NoCache: true, Progress: func(e runner.Event) {
			if e.Step != runner.Planning {
				return
			}
			boxes, _ := os.ReadDir(scratch)
			info, _ := boxes[0].Info()
			if assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm()); interrupt {
				cancel()
			}
		}})
		require.NoError(t, err)
		_, err = r.Plan(ctx, runner.Request{Targets: setOf(t, "terraform_data.r")})
		if cancel(); interrupt {
			assert.ErrorIs(t, err, context.Canceled)
		} else {
			assert.NoError(t, err)
		}
		assert.Equal(t, before, snapshot(t, filepath.Dir(w.Dir)))
		assert.Len(t, snapshot(t, scratch), 1)
	}
}

func TestTheCacheNeverChangesAResult(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	selector, err := estate.Write(dir, estate.Flat, 2000)
	require.NoError(t, err)
	scope := func(noCache bool) string {
		r, err := runner.New(t.Context(), runner.Options{Dir: dir, NoCache: noCache})
		if !assert.NoError(t, err) {
			return ""
		}
		request := runner.Request{Targets: setOf(t, selector)}
		result, err := r.Scope(t.Context(), request)
		latest, stateErr := r.State(t.Context())
		if !assert.NoError(t, errors.Join(err, stateErr)) {
			return ""
		}
		return result.Scope.Read().String() + fmt.Sprint(latest.Inventory())
	}
	agrees := func() {
		want := scope(true)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { assert.Equal(t, want, scope(false)) })
		}
		group.Wait()
	}
	agrees()
	for name, edit := range map[string][2]string{"team0.tf": {"terraform_data.s7_lb.id", "terraform_data.s8_lb.id"}, "terraform.tfstate": {`"s9_lb"`, `"s9_xx"`}} {
		path, was := filepath.Join(dir, name), scope(false)
		info, err := os.Stat(path)
		require.NoError(t, err)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(text), edit[0], edit[1], 1)), 0o600))
		require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		assert.NotEqual(t, was, scope(false), "an edit that keeps the size and the time of %s", name)
		agrees()
	}
	entries, err := filepath.Glob(filepath.Join(dir, ".tfclosure", "cache", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, damage := range []func(own, other []byte) []byte{
		func(own, _ []byte) []byte { return own[:len(own)/2] },
		func(own, _ []byte) []byte {
			return slices.Concat(own[:len(own)/2], []byte{^own[len(own)/2]}, own[len(own)/2+1:])
		},
		func(_, other []byte) []byte { return other },
	} {
		contents := snapshot(t, filepath.Join(dir, ".tfclosure", "cache"))
		for i, entry := range entries {
			require.NoError(t, os.WriteFile(entry, damage([]byte(contents[entry]), []byte(contents[entries[(i+1)%len(entries)]])), 0o600))
		}
		agrees()
	}
}

func TestEveryEstateShapeAgreesWithTheFullPlan(t *testing.T) {
	for _, shape := range []estate.Shape{estate.Flat, estate.Modules, estate.Chain, estate.Wide, estate.Hub} {
		t.Run(string(shape), func(t *testing.T) {
			t.Parallel()
			w := enginetest.New(t, "tofu", nil)
			selector, err := estate.Write(w.Dir, shape, 20)
			require.NoError(t, err)
			w.Run("get")
			result := verified(t, w, selector)
			assert.Equal(t, shape != estate.Flat && shape != estate.Modules, result.Plan.IsNoOp())
		})
	}
}

func TestTheEngineCollectsLessOnlyOnASmallSlice(t *testing.T) {
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": `
resource "terraform_data" "small" {}
resource "terraform_data" "large" { input = "` + strings.Repeat("x", 300<<10) + `" }`})
	dir := t.TempDir()
	wrapper, seen := filepath.Join(dir, "terraform"), filepath.Join(dir, "seen")
	require.NoError(t, os.WriteFile(wrapper, []byte("#!/bin/sh\nprintf %s \"$GOGC\" >\"$SEEN\"\nexec terraform \"$@\"\n"), 0o700))
	for _, c := range []struct{ name, own, want string }{{"small", "", "600"}, {"small", "50", "50"}, {"large", "", ""}} {
		r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: wrapper, Env: []string{"SEEN=" + seen, "GOGC=" + c.own}})
		require.NoError(t, err)
		_, err = r.Plan(t.Context(), runner.Request{Targets: setOf(t, "terraform_data."+c.name)})
		require.NoError(t, err)
		got, err := os.ReadFile(seen)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(got), "%+v", c)
	}
}
