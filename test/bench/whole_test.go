//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

// againstFullPlan times a cold plan, and the engine's own of everything.
func againstFullPlan(b *testing.B, w workspace, selection ...string) {
	var full, scoped expense
	for b.Loop() {
		full.measure(b, func() { w.PlanJSON() })
		w.cool()
		scoped.measure(b, func() { w.tfclosure(append([]string{"plan", "--json"}, selection...)...) })
	}
	full.report(b, "floor")
	scoped.reportAgainst(b, "scoped", full)
}

func BenchmarkNoCliff(b *testing.B) {
	for _, shape := range []estate.Shape{estate.TenantResources, estate.TenantCounts, estate.TenantModules} {
		for _, percent := range []int{10, 50, 100} {
			b.Run(fmt.Sprintf("%s/%d", shape, percent), func(b *testing.B) {
				w := newCommitted(b, "tofu", sized(shape, 2000))
				require.NoError(b, estate.RaiseReleases(w.Dir, percent))
				againstFullPlan(b, w, "--changed", "HEAD")
			})
		}
	}
	b.Run("nested", func(b *testing.B) {
		w := newCommitted(b, "tofu", sized(estate.Nested, 2048))
		w.Write(enginetest.Files{"level10/main.tf": strings.Replace(string(w.Read("level10/main.tf")), "worker", "helper", 1)})
		againstFullPlan(b, w, "--changed", "HEAD")
	})
	b.Run("targets", func(b *testing.B) {
		w := newTenants(b, "tofu", sized(estate.TenantResources, 2000))
		var list strings.Builder
		for n := range 1000 {
			fmt.Fprintf(&list, "terraform_data.%s[\"t%d\"]\n", []string{"subnet", "db", "lb", "dns"}[n%4], n/4)
		}
		w.Write(enginetest.Files{"targets.txt": list.String()})
		againstFullPlan(b, w, "--target-file", "targets.txt")
	})
}

func BenchmarkSweep(b *testing.B) {
	w := newCommitted(b, "tofu", sized(estate.TenantResources, 4000))
	var full, pending, drift expense
	for b.Loop() {
		w.cool()
		drift.measure(b, func() { w.tfclosure("drift", "--json") })
		w.cool()
		pending.measure(b, func() { w.tfclosure("plan", "--json", "--pending") })
		full.measure(b, func() { w.PlanJSON() })
	}
	drift.report(b, "drift")
	pending.report(b, "pending")
	full.report(b, "full")
}

// The engine's single run grows with the square of the state, so these sizes are timed without it.
func BenchmarkLargeDrift(b *testing.B) {
	for _, instances := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(instances), func(b *testing.B) {
			w := newCommitted(b, "tofu", sized(estate.TenantResources, instances))
			var drift expense
			for b.Loop() {
				w.cool()
				drift.measure(b, func() { w.tfclosure("drift", "--json") })
			}
			drift.report(b, "drift")
		})
	}
}

func BenchmarkPending(b *testing.B) {
	for _, shape := range tenantShapes {
		for _, instances := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", instances), func(b *testing.B) { planPending(b, newCommitted(b, "tofu", sized(shape, instances))) })
		}
	}
}

func planPending(b *testing.B, w workspace) {
	var cold, nothing, edited, targeted expense
	peak := 0.0
	pending := func() { peak = w.tfclosure("plan", "--json", "--pending") }
	cold.measure(b, pending)
	for b.Loop() {
		w.Git("checkout", "--quiet", ".")
		nothing.measure(b, pending)
		require.NoError(b, estate.RaiseRelease(w.Dir))
		targeted.measure(b, func() { w.tfclosure("plan", "--json", "--target", w.selector) })
		edited.measure(b, pending)
	}
	cold.report(b, "cold")
	targeted.report(b, "floor")
	nothing.reportAgainst(b, "nothing", targeted)
	edited.reportAgainst(b, "edited", targeted)
	b.ReportMetric(peak/1e6, "peak-MB")
	b.ReportMetric(bytesIn(b, os.DirFS(w.Path(".tfclosure/cache")))/1e6, "cache-MB")
}
