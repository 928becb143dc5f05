//go:build linux

package bench

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

var tenantShapes = []estate.Shape{estate.TenantResources, estate.TenantModules}

// newTenants returns a workspace whose last commit was applied, with one tenant edited since.
func newTenants(b *testing.B, engine string, write func(dir string) (string, error)) workspace {
	w := newCommitted(b, engine, write)
	require.NoError(b, estate.RaiseRelease(w.Dir))
	return w
}

func newCommitted(b *testing.B, engine string, write func(dir string) (string, error)) workspace {
	w := newWorkspace(b, engine, write)
	w.Run("get")
	w.Write(enginetest.Files{".gitignore": ".terraform\n.tfclosure\n*.tfstate*\n"})
	w.Git("init", "--quiet", "--template=")
	w.Git("add", "--all")
	w.Git("commit", "--quiet", "--message=applied")
	return w
}

// expense holds the wall time of some work, and the CPU time of the processes
// that it ran. The second depends less on what else the machine is doing.
type expense struct{ wall, cpu series }

func (c *expense) measure(b *testing.B, work func()) {
	before := cpuOfChildren(b)
	c.wall.time(work)
	c.cpu = append(c.cpu, (cpuOfChildren(b) - before).Seconds())
}

func cpuOfChildren(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (c *expense) report(b *testing.B, name string) {
	b.ReportMetric(c.wall.median(), name+"-s")
	b.ReportMetric(c.cpu.median(), name+"-cpu-s")
}

func (c *expense) reportAgainst(b *testing.B, name string, floor expense) {
	c.report(b, name)
	b.ReportMetric(c.wall.median()/floor.wall.median(), name+"/floor")
	b.ReportMetric(c.cpu.median()/floor.cpu.median(), name+"/floor-cpu")
}

func BenchmarkOneTenantAgainstFloor(b *testing.B) {
	for _, engine := range []string{"tofu", "terraform"} {
		for _, shape := range tenantShapes {
			for _, instances := range []int{10_000, 100_000} {
				b.Run(fmt.Sprint(engine, "/", shape, "/", instances), func(b *testing.B) { planOneTenant(b, engine, shape, instances) })
			}
		}
	}
}

func planOneTenant(b *testing.B, engine string, shape estate.Shape, instances int) {
	w := newTenants(b, engine, sized(shape, instances))
	slice := newTenants(b, engine, func(dir string) (string, error) { return estate.WriteTenantSlice(dir, shape, instances) })
	var floor, targeted, changed expense
	for b.Loop() {
		floor.measure(b, func() { slice.PlanJSON() })
		w.cool()
		targeted.measure(b, func() { w.tfclosure("plan", "--json", "--target", w.selector) })
		w.cool()
		changed.measure(b, func() { w.tfclosure("plan", "--json", "--changed", "HEAD") })
	}
	floor.report(b, "floor")
	targeted.reportAgainst(b, "target", floor)
	changed.reportAgainst(b, "changed", floor)
}

func BenchmarkOneTenantOwnShare(b *testing.B) {
	for _, shape := range tenantShapes {
		for _, instances := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", instances), func(b *testing.B) {
				w := newTenants(b, "tofu", sized(shape, instances))
				b.Run("target", func(b *testing.B) { measureScope(b, w, "--target", w.selector) })
				b.Run("changed", func(b *testing.B) { measureScope(b, w, "--changed", "HEAD") })
			})
		}
	}
}

func BenchmarkOrdinaryCode(b *testing.B) {
	for _, shape := range []estate.Shape{estate.TenantResources, estate.Pairs, estate.Labels, estate.Splats} {
		b.Run(string(shape), func(b *testing.B) {
			measureScope(b, newTenants(b, "tofu", sized(shape, 20_000)), "--changed", "HEAD")
		})
	}
}
