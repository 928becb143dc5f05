//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

// BenchmarkAffected runs the command after an edit that reaches every root, and one to a file that none reads. Its processor time includes git's.
func BenchmarkAffected(b *testing.B) {
	command := filepath.Join(b.TempDir(), "tfclosure")
	out, err := exec.Command("go", "build", "-o", command, "../../cmd/tfclosure").CombinedOutput()
	require.NoError(b, err, "%s", out)
	for _, c := range []struct {
		roots int
		kind  string
	}{{50, "plain"}, {500, "plain"}, {500, "terragrunt"}, {5000, "plain"}} {
		roots := c.roots
		b.Run(fmt.Sprintf("roots=%d/%s", roots, c.kind), func(b *testing.B) {
			files := estate.Repository(roots)
			for name := range maps.Clone(files) {
				if dir, isRoot := strings.CutSuffix(name, "/backend.tf"); isRoot && c.kind == "terragrunt" {
					files[dir+"/terragrunt.hcl"] = `include "root" { path = find_in_parent_folders("root.hcl") }`
					files["root.hcl"] = `inputs = { name = path_relative_to_include(), stage = get_env("STAGE") }`
				}
			}
			w := enginetest.New(b, "git", files)
			w.Commit()
			w.Write(enginetest.Files{estate.SharedFile: strings.Replace(files[estate.SharedFile], "v1", "v2", 1), "README.md": "Read me."})

			var stdout bytes.Buffer
			var seconds, peakBytes float64
			for b.Loop() {
				stdout.Reset()
				cmd := exec.Command(command, "affected", "--changed", "HEAD", "--json")
				cmd.Dir, cmd.Stdout = w.Dir, &stdout
				require.NoError(b, cmd.Run())
				seconds += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
				peakBytes = max(peakBytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10))
			}
			var found struct{ Roots, Diagnostics []struct{} }
			require.NoError(b, json.Unmarshal(stdout.Bytes(), &found))
			require.Len(b, found.Roots, roots)
			require.Empty(b, found.Diagnostics)
			b.ReportMetric(seconds/float64(b.N), "cpu-s/op")
			b.ReportMetric(peakBytes/1e6, "peak-MB")
		})
	}
}
