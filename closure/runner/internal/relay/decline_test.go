//go:build linux

package relay

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

func (g *rig) reason() error {
	r, err := Start(g.T.Context(), g.options())
	if err == nil {
		r.Close()
	}
	return err
}

func (g *rig) lock(hashes string) {
	g.Write(enginetest.Files{".terraform.lock.hcl": `provider "` + probe.Address + "\" {\n version = \"1.0.0\"\n" + hashes + "\n}\n"})
}

func TestATamperedProviderNeverRuns(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, oneThing)
		settle(t, filepath.Dir(g.probe.Program))
		g.schema()
		require.Len(t, g.cached("checksum"), 1)

		require.NoError(t, exec.Command("sh", "-c", `echo >>"$0"`, g.probe.Program).Run())
		assert.ErrorContains(t, g.reason(), "matches no checksum in the lock file")
		assert.ErrorIs(t, g.fail(nil), diag.NotInitialized)
		assert.Equal(t, 1, g.probe.Count("start"))
	})
}

func TestTheLockFileIsJudgedAsTheEngineJudgesIt(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, "")
		agree := func(allowed bool, what string) {
			assert.Equal(t, allowed, g.reason() == nil, "the relay, on %s", what)
			assert.Equal(t, allowed, g.command(nil, "plan").Run() == nil, "the engine, on %s", what)
		}
		g.lock(`hashes = ["zh:00"]`)
		agree(false, "only an archive's checksum")
		g.lock("")
		agree(true, "no checksum")
		for constraint, allowed := range map[string]bool{"~> 1.0": true, "~> 0": false, ">= 0.1, != 1.0.0": false} {
			g.Write(enginetest.Files{"main.tf": "terraform {\n required_providers {\n p = { source = \"" + probe.Address + "\", version = \"" + constraint + "\" }\n}\n}"})
			agree(allowed, constraint)
		}
	})
}

func TestConstraintsInEveryForm(t *testing.T) {
	lock := []locked{{Address: "registry.opentofu.org/hashicorp/aws", Version: "6.1.0"}}
	required := func(entry string) string { return "terraform {\n required_providers {\n" + entry + "\n}\n}\n" }
	for _, c := range []struct {
		name, text string
		met        bool
	}{
		{"a.tf", required(`aws = { version = "~> 6.0", configuration_aliases = [aws.east] }`), true},
		{"a.tf", required(`aws = { version = "~> 5.0", configuration_aliases = [aws.east] }`), false},
		{"a.tf", required(`aws = "< 6"`), false},
		{"a.tf", required(`aws = { source = "other/aws", version = "1.0.0" }`), true},
		{"m/a.tofu", required(`cloud = { source = "HashiCorp/aws", version = "7.0.0" }`), false},
		{"a.tf", required(`cloud = { source = "aws" }`) + `provider "cloud" { version = 5 }`, false},
		{"a.tf.json", `[{"terraform": {"required_providers": {"aws": {"version": "6.1.0"}}}}]`, true},
		{"a.tf.json", `[{"terraform": {"required_providers": {"aws": {"version": "6.0.0"}}}}]`, false},
		{"a.tf.json", `{"provider": {"aws": [{"version": "6.0.0"}]}}`, false},
	} {
		err := checkConstraints(map[string][]byte{c.name: []byte(c.text)}, lock)
		if c.met {
			assert.NoError(t, err, c.text)
		} else {
			assert.ErrorContains(t, err, "is locked at 6.1.0", c.text)
		}
	}
}

func TestReasonsToDecline(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing)
	plain := g.env
	g.env = append(plain, reattachVariable+"={}")
	assert.EqualError(t, g.reason(), "TF_REATTACH_PROVIDERS is set")

	g.Write(enginetest.Files{"dev.tfrc": `provider_installation { dev_overrides { "a/b" = "/c" } }`})
	g.env = append(plain, "TF_CLI_CONFIG_FILE=dev.tfrc")
	assert.ErrorContains(t, g.reason(), "dev.tfrc sets dev_overrides")
	assert.Zero(t, g.probe.Count("start"))

	g.env = plain
	g.lock("")
	require.NoError(t, os.Chmod(g.probe.Program, 0o600))
	assert.ErrorContains(t, g.reason(), "does not start")
	require.NoError(t, exec.Command("install", enginetest.Need(t, "false"), g.probe.Program).Run())
	assert.ErrorContains(t, g.reason(), "does not start")
	require.NoError(t, os.Remove(g.probe.Program))
	assert.ErrorContains(t, g.reason(), "holds no provider")
	require.NoError(t, os.RemoveAll(g.Path(".terraform")))
	assert.ErrorContains(t, g.reason(), "is not installed")
	g.Write(enginetest.Files{".terraform.lock.hcl": "provider {"})
	assert.Error(t, g.reason())
	g.Write(enginetest.Files{".terraform.lock.hcl": ""})
	assert.ErrorIs(t, g.reason(), ErrNoProviders)
}

func TestOverridesAreFoundWhereEachEngineLooks(t *testing.T) {
	const overrides = `{"provider_installation": [{"dev_overrides": {}}]}`
	for file, terraformReads := range map[string]bool{
		".terraformrc": true, ".terraform.d/dev.tfrc.json": true,
		".tofurc": false, "config/opentofu/tofurc": false, "config/opentofu/dev.tfrc": false,
	} {
		home := &enginetest.Workspace{T: t, Dir: t.TempDir()}
		env := environment{"HOME=" + home.Dir, "XDG_CONFIG_HOME=" + home.Path("config")}
		home.Write(enginetest.Files{file: "# dev_overrides {\n/* dev_overrides */\n"})
		assert.NoError(t, checkNoOverrides(env, "/", true), file)

		home.Write(enginetest.Files{file: overrides})
		assert.Error(t, checkNoOverrides(env, "/", true), file)
		assert.Equal(t, terraformReads, checkNoOverrides(env, "/", false) != nil, file)
		assert.NoError(t, checkNoOverrides(append(env, "TF_CLI_CONFIG_FILE="+os.DevNull), "/", true), file)
	}
}

func TestAnUnusedProviderIsNeitherCheckedNorStarted(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing)
	g.Write(enginetest.Files{".terraform.lock.hcl": string(g.Read(".terraform.lock.hcl")) + `provider "example.com/test/absent" { version = "1.0.0" }`})
	assert.Contains(t, string(g.plan().Changes), `"actions":["create"]`)
}
