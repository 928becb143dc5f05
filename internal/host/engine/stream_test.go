//go:build unix

package engine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
)

// scripted returns an engine that runs a shell script, which is the file named after the command.
func scripted(t *testing.T, command, script string) Engine {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, command), []byte(script), 0o600))
	return Engine{Path: "/bin/sh", Dir: dir}
}

func ignore(string) {}

func TestAnErrorIsAnErrorWhateverTheExitStatus(t *testing.T) {
	t.Parallel()
	const inJSON = `echo '{"type":"diagnostic","diagnostic":{"severity":"error","summary":"Missing brace"}}'`
	const inText = `printf '╷\n│ Error: Missing brace\n│ \n│ Details.\n╵\n' >&2`
	for _, script := range []string{inJSON, inText} {
		_, err := scripted(t, "plan", script).Stream(t.Context(), ignore, "plan")
		assert.ErrorIs(t, err, diag.EngineError)
	}
	_, err := scripted(t, "show", inText).Output(t.Context(), "show")
	assert.ErrorIs(t, err, diag.EngineError)
	_, err = scripted(t, "show", `echo '[DEBUG] retrying after Error: busy' >&2`).Output(t.Context(), "show")
	assert.NoError(t, err)

	_, err = scripted(t, "apply", "trap exit INT\n"+inJSON+"\nwhile sleep .02; do :; done").Stream(t.Context(), ignore, "apply")
	assert.ErrorContains(t, err, "Missing brace", "an apply that goes on is stopped")
}

func TestOnlyOptionsThatChangeTheCommandAreKeptFromItsPrograms(t *testing.T) {
	t.Parallel()
	e := Engine{Dir: t.TempDir()}
	for name, content := range map[string]string{"prod.tfvars": "a = 1", "copy.tfvars": "a = 1", "other.tfvars": "a = 2"} {
		require.NoError(t, os.WriteFile(filepath.Join(e.Dir, name), []byte(content), 0o600))
	}
	args := []string{"apply", "-json", "-lock=true", "-var=b=1", "-var-file=copy.tfvars"}
	for entry, isKept := range map[string]bool{
		"TF_INPUT=1":                                   true,
		"TF_CLI_ARGS_init=-backend-config=x":           true,
		"TF_CLI_ARGS_plan=-target=a.b":                 true,
		"TF_CLI_ARGS=-no-color -lock=false":            true,
		"TF_CLI_ARGS_apply=-auto-approve -var b=1":     true,
		"TF_CLI_ARGS_apply=-var-file=prod.tfvars":      true,
		"TF_CLI_ARGS_apply=-var-file=other.tfvars":     false,
		"TF_CLI_ARGS_apply=-var b=2":                   false,
		"TF_CLI_ARGS_apply=-no-color -target=a.b":      false,
		"TF_CLI_ARGS=-state-out=elsewhere -input=true": false,
	} {
		e.Env = []string{entry}
		want := []string{"PWD=" + e.Dir, noUpgradeCheck}
		if isKept {
			want = slices.Insert(want, 0, entry)
		}
		assert.Equal(t, want, e.StreamEnviron(args))
	}
}
