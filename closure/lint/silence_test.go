package lint_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/lint"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/state"
)

func check(t *testing.T, files map[string]string, recorded *state.State) diag.List {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	config, err := tfconfig.Load(fsys, ".", nil)
	require.NoError(t, err)
	findings, err := lint.Check(lint.Input{Config: config, State: recorded})
	require.NoError(t, err)
	return findings
}

func redundant(above, beside string) string {
	return fmt.Sprintf(`resource "a" "first" {}
locals { id = a.first.id }
resource "a" "second" {
  input = local.id %s
  depends_on = [a.first] %s
}`, above, beside)
}

func TestACommentSuppressesOneFinding(t *testing.T) {
	for comments, found := range map[[2]string]int{
		{"", "# tfclosure:ignore redundant-depends-on"}:                                     0,
		{"\r\n  // tfclosure:ignore cycle, redundant-depends-on because it reads well", ""}: 0,
		{"# tfclosure:ignore redundant-depends-on", ""}:                                     1,
		{"", "# tfclosure:ignore hidden-dependency"}:                                        1,
	} {
		assert.Len(t, check(t, map[string]string{"main.tf": redundant(comments[0], comments[1])}, nil), found, comments)
	}
}

func TestAnIndirectFindingShowsItsPath(t *testing.T) {
	findings := check(t, map[string]string{"main.tf": redundant("", "")}, nil)
	assert.Equal(t, "a.second (main.tf:4) -> local.id (main.tf:2) -> a.first", findings[0].Detail)
}

func TestOnlyReferencesMakeADependsOnRedundant(t *testing.T) {
	assert.Empty(t, check(t, map[string]string{"main.tf": `
resource "a" "gateway" {}
resource "a" "ip" { depends_on = [a.gateway] }
resource "a" "nat" {
  input      = a.ip.id
  depends_on = [a.gateway]
}`}, nil))
}

func TestInstalledModulesAreSkipped(t *testing.T) {
	assert.Empty(t, check(t, map[string]string{
		"main.tf":                         `module "m" { source = "x/y/z" }`,
		".terraform/modules/modules.json": `{"Modules":[{"Key":"m","Source":"x/y/z","Dir":".terraform/modules/m"}]}`,
		".terraform/modules/m/main.tf":    redundant("", ""),
	}, nil))
}

func TestACycleInTheStateIsFound(t *testing.T) {
	const resource = `{"mode":"managed","type":"a","name":%q,"provider":"provider.a","instances":[{"attributes":{},"dependencies":[%q]}]}`
	recorded, err := state.Parse(fmt.Appendf(nil, `{"version":4,"resources":[`+resource+`,`+resource+`]}`, "x", "a.y", "y", "a.x"))
	require.NoError(t, err)
	findings := check(t, map[string]string{"main.tf": `resource "a" "other" {}`}, recorded)
	require.Len(t, findings, 1)
	assert.Equal(t, diag.RecordedCycle, findings[0].Code)
	assert.Equal(t, "a.x (recorded in the state) -> a.y (recorded in the state) -> a.x", findings[0].Detail)
}
