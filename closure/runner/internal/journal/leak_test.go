//go:build linux

package journal

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
)

func TestWhichAppliesWouldLeakTheKey(t *testing.T) {
	const provider = "registry.opentofu.org/hashicorp/null"
	const provisioned = `resource "terraform_data" "a" {` + "\n" + `provisioner "local-exec" {}` + "\n}"
	for name, c := range map[string]struct {
		module, provider      string
		plain, noRelay, leaks bool
	}{
		"nothing is started":         {noRelay: true},
		"a relayed provider":         {provider: provider},
		"the engine's own provider":  {provider: provider, noRelay: true, leaks: true},
		"a provisioner":              {module: provisioned, leaks: true},
		"a provisioner, with no key": {module: provisioned, plain: true},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, config.LockFile), []byte(`provider "`+provider+`" { version = "3.3.0" }`), 0o600))
		w, err := workspace.Open(t.Context(), workspace.Options{Dir: dir, NoRelay: c.noRelay, Env: []string{"TF_CLI_CONFIG_FILE=" + os.DevNull}})
		require.NoError(t, err)
		setup, err := w.Setup(t.Context(), nil)
		require.NoError(t, err)

		var planFile bytes.Buffer
		archive := zip.NewWriter(&planFile)
		require.NoError(t, archive.AddFS(fstest.MapFS{"tfconfig/m-/main.tf": {}, "tfconfig/m-child/main.tf": {Data: []byte(c.module)}}))
		require.NoError(t, archive.Close())
		saved := &Saved{Files: planner.Files{Plan: planFile.Bytes(), PlanJSON: []byte(`{"provider_name":"` + c.provider + `"}`)}}
		if !c.plain {
			saved.Seal = new(Seal)
		}
		assert.Equal(t, c.leaks, saved.WouldLeakKey(setup), name)
	}
}
