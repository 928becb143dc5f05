//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

// BenchmarkAffected runs the command after an edit that reaches every root. Its processor time includes git's.
func BenchmarkAffected(b *testing.B) {
	command := filepath.Join(b.TempDir(), "tfclosure")
	out, err := exec.Command("go", "build", "-o", command, "../../cmd/tfclosure").CombinedOutput()
	require.NoError(b, err, "%s", out)
	for _, roots := range []int{50, 500, 5000} {
		b.Run(fmt.Sprintf("roots=%d", roots), func(b *testing.B) {
			files := estate.Repository(roots)
			w := enginetest.New(b, "git", files)
			w.Commit()
			w.Write(enginetest.Files{estate.SharedFile: strings.Replace(files[estate.SharedFile], "v1", "v2", 1)})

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
