package report_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/report"
)

// sarifSchema returns the schema from OASIS, which go-sarif has as a constant that it does not export.
func sarifSchema(t *testing.T) gojsonschema.JSONLoader {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	require.NoError(t, err)
	schema := source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]
	return gojsonschema.NewBytesLoader(schema)
}

func validSARIF(t *testing.T, r report.Report, options report.SARIFOptions) *sarif.Run {
	var out bytes.Buffer
	require.NoError(t, r.WriteSARIF(&out, options))
	result, err := gojsonschema.Validate(sarifSchema(t), gojsonschema.NewBytesLoader(out.Bytes()))
	require.NoError(t, err)
	require.Empty(t, result.Errors())
	log, err := sarif.FromBytes(out.Bytes())
	require.NoError(t, err)
	return log.Runs[0]
}

func placesOf(run *sarif.Run) (places []string) {
	for _, result := range run.Results {
		place := result.Locations[0].PhysicalLocation
		places = append(places, fmt.Sprintf("%s %s %s:%d", result.Level, *result.RuleID, *place.ArtifactLocation.URI, *place.Region.StartLine))
	}
	return places
}

func TestSARIFPointsIntoTheUsersFiles(t *testing.T) {
	config := load(t, "live/my app", map[string]string{
		"live/my app/main.tf": "\nresource \"a\" \"b\" {}\nmodule \"local\" { source = \"../../net\" }\nmodule \"public\" { source = \"x/y/z\" }\n",
		"net/main.tf":         "\n\n\n\nresource \"a\" \"b\" {}\n",
		"live/my app/.terraform/modules/modules.json": `{"Modules":[{"Key":"local","Source":"../../net","Dir":"../../net"},` +
			`{"Key":"public","Source":"registry.terraform.io/x/y/z","Dir":".terraform/modules/public"},` +
			`{"Key":"public.inner","Source":"./inner","Dir":".terraform/modules/public/inner"}]}`,
		"live/my app/.terraform/modules/public/main.tf":       `module "inner" { source = "./inner" }`,
		"live/my app/.terraform/modules/public/inner/main.tf": `resource "a" "b" {}`,
	})
	rules, err := policy.Read(strings.NewReader("version = 1\n\n\n\n\n\nrule \"keep\" {\n  actions = [\"delete\"]\n  effect = \"deny\"\n}\n"), "../../policy.hcl")
	require.NoError(t, err)
	var entries []string
	for _, address := range []string{"a.b[0]", "a.gone", `module.local["k"].a.b`, "module.local.a.gone", "module.public.module.inner.a.b"} {
		entries = append(entries, Entry(address, "delete"))
	}
	verdict := rules.Evaluate(Of(t, Changes(entries...)))
	r := report.Report{Policy: &verdict, Diagnostics: append(diag.From(verdict.Err(0)),
		diag.Warningf(diag.HiddenDependency, "here").At(diag.Range{File: "../../net/main.tf", Line: 9}),
		diag.Warningf(diag.HiddenDependency, "installed").At(diag.Range{File: ".terraform/modules/public/inner/main.tf", Line: 1}))}

	run := validSARIF(t, r, report.SARIFOptions{Config: config, Dir: "live/my app"})
	assert.ElementsMatch(t, []string{
		"error keep live/my%20app/main.tf:2",
		"error keep policy.hcl:7",
		"error keep net/main.tf:5",
		"error keep live/my%20app/main.tf:3",
		"error keep live/my%20app/main.tf:4",
		"warning hidden-dependency net/main.tf:9",
		"warning hidden-dependency live/my%20app/main.tf:4",
	}, placesOf(run))
	assert.True(t, *run.Invocations[0].ExecutionSuccessful)
}

func TestSARIFOfAFailureIsNotClean(t *testing.T) {
	run := validSARIF(t, report.Report{Diagnostics: diag.List{diag.Errorf(diag.NotAPlan, "no plan")}}, report.SARIFOptions{})
	assert.Empty(t, run.Results)
	assert.False(t, *run.Invocations[0].ExecutionSuccessful)
}
