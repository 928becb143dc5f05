//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// peakMegabytes runs a command, and returns the most memory that it and all its descendants held at one time.
// Sampling slows the command, so such a run is never timed.
func peakMegabytes(b *testing.B, cmd *exec.Cmd) float64 {
	require.NoError(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	peak := 0
	for {
		select {
		case err := <-done:
			require.NoError(b, err)
			return float64(peak) * 1024 / 1e6
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, treeKilobytes(strconv.Itoa(cmd.Process.Pid)))
		}
	}
}

// treeKilobytes adds up proportional set sizes, which count a shared page once. A process that has just ended has none.
func treeKilobytes(pid string) (total int) {
	usage, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if _, rest, found := strings.Cut(string(usage), "\nPss:"); found {
		_, _ = fmt.Sscan(rest, &total)
	}
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeKilobytes(child)
		}
	}
	return total
}
