//go:build unix

package engine

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain also stands in for a program that applies.
func TestMain(m *testing.M) {
	dir := os.Getenv("ENGINE_TEST_APPLY_IN")
	if dir == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	_, _ = Engine{Path: "/bin/sh", Dir: dir}.Stream(ctx, ignore, "apply")
}

func TestAKilledApplyIsInterruptedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ interruptFirst, wrapped bool }{
		"at once": {}, "after Ctrl-C": {interruptFirst: true}, "behind a wrapper": {wrapped: runtime.GOOS == "linux"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := scripted(t, "apply", `if [ -n "$WRAPPED" ]; then WRAPPED= sh apply; exit; fi
trap 'echo interrupt >>log' INT
sleep .1; echo started >>log
until [ -e go ]; do sleep .02; done
sleep .2; echo ended >>log`)
			await := func(want string) {
				require.EventuallyWithT(t, func(t *assert.CollectT) {
					log, _ := os.ReadFile(filepath.Join(e.Dir, "log"))
					assert.Equal(t, want, strings.Join(strings.Fields(string(log)), " "))
				}, 30*time.Second, 10*time.Millisecond)
			}
			program := exec.Command(os.Args[0])
			program.Env = append(os.Environ(), "ENGINE_TEST_APPLY_IN="+e.Dir)
			if c.wrapped {
				program.Env = append(program.Env, "WRAPPED=1")
			}
			require.NoError(t, program.Start())
			await("started")
			if c.interruptFirst {
				require.NoError(t, program.Process.Signal(os.Interrupt))
				await("started interrupt")
			}
			require.NoError(t, program.Process.Kill())
			require.Error(t, program.Wait())
			await("started interrupt")
			require.NoError(t, os.WriteFile(filepath.Join(e.Dir, "go"), nil, 0o600))
			await("started interrupt ended")
		})
	}
}
