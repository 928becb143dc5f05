//go:build linux

package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
	"github.com/tfclosure/tfclosure/target"
)

type workspace struct {
	*enginetest.Workspace
	selector, command string
}

var (
	builtCommand string
	build        = sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-o", builtCommand, "../../cmd/tfclosure").CombinedOutput()
	})
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	builtCommand = filepath.Join(dir, "tfclosure")
	m.Run()
}

func newWorkspace(b *testing.B, engine string, write func(dir string) (string, error)) workspace {
	w := workspace{Workspace: enginetest.New(b, engine, nil), command: builtCommand}
	out, err := build()
	require.NoError(b, err, "%s", out)
	w.selector, err = write(w.Dir)
	require.NoError(b, err)
	w.writeManifest()
	syscall.Sync() // so that no write-back runs beside the measurement
	return w
}

func sized(shape estate.Shape, instances int) func(string) (string, error) {
	return func(dir string) (string, error) { return estate.Write(dir, shape, instances) }
}

// writeManifest does what init would, which takes many minutes for 50,000 calls.
func (w workspace) writeManifest() {
	if _, err := os.Stat(w.Path("service")); err != nil {
		if _, err := os.Stat(w.Path("level1")); err == nil {
			w.Run("get")
		}
		return
	}
	records := []map[string]string{{"Key": "", "Source": "", "Dir": "."}}
	teams, _ := filepath.Glob(w.Path("team*.tf"))
	for _, team := range teams {
		for _, rest := range strings.Split(string(w.Read(filepath.Base(team))), `module "`)[1:] {
			name, _, _ := strings.Cut(rest, `"`)
			records = append(records, map[string]string{"Key": name, "Source": "./service", "Dir": "service"})
		}
	}
	text, err := json.Marshal(map[string][]map[string]string{"Modules": records})
	require.NoError(w.T, err)
	w.Write(enginetest.Files{".terraform/modules/modules.json": string(text)})
}

func (w workspace) tfclosure(args ...string) (peakBytes float64) {
	cmd := exec.Command(w.command, append(args, "--engine", w.Engine)...)
	cmd.Dir = w.Dir
	out, err := cmd.CombinedOutput()
	require.NoError(w.T, err, "%.2000s", out)
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10)
}

func (w workspace) cool() { require.NoError(w.T, os.RemoveAll(w.Path(".tfclosure"))) }

func bytesIn(b *testing.B, dir fs.FS) (size float64) {
	require.NoError(b, fs.WalkDir(dir, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += float64(info.Size())
		}
		return err
	}))
	return size
}

// series holds the times of one kind of work.
type series []float64

func (s *series) time(work func()) {
	start := time.Now()
	work()
	*s = append(*s, time.Since(start).Seconds())
}

func (s series) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func each(b *testing.B, run func(b *testing.B, engine string, shape estate.Shape)) {
	for _, engine := range []string{"tofu", "terraform"} {
		for _, shape := range []estate.Shape{estate.Flat, estate.Modules} {
			b.Run(engine+"/"+string(shape), func(b *testing.B) { run(b, engine, shape) })
		}
	}
}

func BenchmarkColdPlanAgainstNative(b *testing.B) {
	each(b, func(b *testing.B, engine string, shape estate.Shape) {
		for _, instances := range []int{1000, 3000, 10_000} {
			b.Run(fmt.Sprint(instances), func(b *testing.B) {
				w := newWorkspace(b, engine, sized(shape, instances))
				var native, scoped series
				for b.Loop() {
					native.time(func() { w.PlanJSON("-target=" + w.selector) })
					w.cool()
					scoped.time(func() { w.tfclosure("plan", "--json", "--target", w.selector) })
				}
				b.ReportMetric(native.median(), "native-s")
				b.ReportMetric(scoped.median(), "scoped-s")
				b.ReportMetric(native.median()/scoped.median(), "times-faster")
			})
		}
	})
}

func BenchmarkWarmPlanAgainstFloor(b *testing.B) {
	each(b, func(b *testing.B, engine string, shape estate.Shape) {
		w := newWorkspace(b, engine, sized(shape, 100_000))
		slice := newWorkspace(b, engine, func(dir string) (string, error) { return estate.WriteSlice(dir, shape) })
		plan := func() { w.tfclosure("plan", "--json", "--target", w.selector) }
		var floor, cold, warm, edited series
		cold.time(plan)
		for b.Loop() {
			floor.time(func() { slice.PlanJSON() })
			warm.time(plan)
			w.Write(enginetest.Files{"team0.tf": fmt.Sprintf("%s\nlocals { edit%d = 1 }\n", w.Read("team0.tf"), len(edited))})
			edited.time(plan)
		}
		b.ReportMetric(floor.median(), "floor-s")
		b.ReportMetric(cold.median(), "cold-s")
		b.ReportMetric(warm.median(), "warm-s")
		b.ReportMetric(warm.median()/floor.median(), "warm/floor")
		b.ReportMetric(edited.median()/floor.median(), "edited/floor")
	})
}

// measureScope times all that a cold plan does before it starts the engine.
func measureScope(b *testing.B, w workspace, args ...string) {
	var cold expense
	peak, input := 0.0, bytesIn(b, os.DirFS(w.Dir))
	for b.Loop() {
		w.cool()
		cold.measure(b, func() { peak = max(peak, w.tfclosure(append([]string{"scope"}, args...)...)) })
	}
	cold.report(b, "own")
	b.ReportMetric(input/1e6, "input-MB")
	b.ReportMetric(peak/1e6, "peak-MB")
	b.ReportMetric(peak/input, "peak/input")
}

func BenchmarkOwnCost(b *testing.B) {
	for _, instances := range []int{10_000, 100_000, 1_000_000} {
		for _, shape := range []estate.Shape{estate.Flat, estate.Modules} {
			b.Run(fmt.Sprint(shape, "/", instances), func(b *testing.B) {
				w := newWorkspace(b, "tofu", sized(shape, instances))
				measureScope(b, w, "--target", w.selector)
			})
		}
	}
}

func BenchmarkHardShapes(b *testing.B) {
	for _, c := range []struct {
		shape     estate.Shape
		instances int
	}{{estate.Nested, 100_000}, {estate.Wide, 50_000}, {estate.Hub, 50_000}, {estate.Chain, 100_000}} {
		b.Run(string(c.shape), func(b *testing.B) {
			w := newWorkspace(b, "tofu", sized(c.shape, c.instances))
			measureScope(b, w, "--target", w.selector)
		})
	}
	b.Run("5000-targets", func(b *testing.B) {
		w := newWorkspace(b, "tofu", sized(estate.Flat, 100_000))
		var list strings.Builder
		for n := range 5000 {
			fmt.Fprintf(&list, "terraform_data.s%d_worker[%d]\n", n, n%16)
		}
		w.Write(enginetest.Files{"targets.txt": list.String()})
		measureScope(b, w, "--target-file", "targets.txt")
	})
}

func BenchmarkCommitAgainstCopy(b *testing.B) {
	dir := b.TempDir()
	_, err := estate.Write(dir, estate.Flat, 100_000)
	require.NoError(b, err)
	local := store.Local{Path: filepath.Join(dir, "terraform.tfstate")}
	var copies, commits series
	for b.Loop() {
		latest, err := local.Read(b.Context())
		require.NoError(b, err)
		var text strings.Builder
		_, err = latest.Slice(target.NewSet(target.MustParse("terraform_data.s7_dns"))).WriteTo(&text)
		require.NoError(b, err)
		base, err := state.Parse([]byte(text.String()))
		require.NoError(b, err)
		result, err := state.Parse([]byte(strings.Replace(text.String(), `"id": "`, `"id": "x`, 1)))
		require.NoError(b, err)

		syscall.Sync()
		copies.time(func() { syncedCopy(b, local.Path, filepath.Join(dir, "copy")) })
		syscall.Sync()
		commits.time(func() {
			merged, err := local.Update(b.Context(), func(latest *state.State) (*state.State, error) {
				return latest.Merge(state.Patch{Base: base, Result: result})
			})
			require.NoError(b, err)
			require.Equal(b, latest.Serial()+1, merged.Serial())
		})
	}
	b.ReportMetric(copies.median(), "copy-s")
	b.ReportMetric(commits.median(), "commit-s")
	b.ReportMetric(commits.median()/copies.median(), "commit/copy")
}

func syncedCopy(b *testing.B, from, to string) {
	source, err := os.Open(from)
	require.NoError(b, err)
	defer source.Close()
	copied, err := os.Create(to)
	require.NoError(b, err)
	defer copied.Close()
	_, err = io.Copy(copied, source)
	require.NoError(b, errors.Join(err, copied.Sync()))
}
