package plan_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"runtime"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-json/sanitize"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

var planMB = flag.Int("plan-mb", 100, "size of the plan in benchmarks, in MB")

func measure(work func()) (seconds, allocated float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	work()
	seconds = time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	return seconds, float64(after.TotalAlloc - before.TotalAlloc)
}

// race times ours in the loop, and theirs once in the same run.
func race(b *testing.B, ours, theirs func()) {
	var seconds, allocated float64
	for b.Loop() {
		s, a := measure(ours)
		seconds, allocated = seconds+s, allocated+a
	}
	theirSeconds, theirAllocated := measure(theirs)
	n := float64(b.N)
	b.ReportMetric(seconds/n*1e9, "ns/op")
	b.ReportMetric(theirSeconds, "tfjson-s")
	b.ReportMetric(theirSeconds/(seconds/n), "times-faster")
	b.ReportMetric(allocated/n/theirAllocated, "share-of-bytes")
}

// Our side pays for reading the input into memory, and theirs does not.
func BenchmarkReadAndClassify(b *testing.B) {
	document := plantest.Large(*planMB * 1e6)
	var ours, theirs int
	race(b, func() {
		p, err := plan.Read(bytes.NewReader(document))
		require.NoError(b, err)
		ours = 0
		for c := range p.Changes() {
			if c.Action().Destroys() {
				ours++
			}
		}
	}, func() {
		var decoded tfjson.Plan
		require.NoError(b, decoded.UnmarshalJSON(document))
		for _, c := range decoded.ResourceChanges {
			if c.Change.Actions.Replace() || c.Change.Actions.Delete() {
				theirs++
			}
		}
	})
	require.Equal(b, theirs, ours)
}

// Our side goes from bytes to bytes. Theirs is the sanitizer alone, on a decoded plan.
func BenchmarkRedact(b *testing.B) {
	document := plantest.Large(*planMB * 1e6)
	var redacted *plan.Plan
	var decoded tfjson.Plan
	require.NoError(b, json.Unmarshal(document, &decoded))
	race(b, func() {
		var err error
		redacted, err = plantest.Parse(b, document).Redact()
		require.NoError(b, err)
		_, err = redacted.WriteTo(io.Discard)
		require.NoError(b, err)
	}, func() {
		_, err := sanitize.SanitizePlan(&decoded)
		require.NoError(b, err)
	})
	require.False(b, bytes.Contains(text(b, redacted), []byte("secret-")))
}

func BenchmarkReport(b *testing.B) {
	document := plantest.Large(*planMB * 1e6)
	for b.Loop() {
		require.NoError(b, report.Report{Plan: plantest.Parse(b, document)}.WriteJSON(io.Discard))
	}
}

func BenchmarkSummary(b *testing.B) {
	document := plantest.Large(*planMB * 1e6)
	for b.Loop() {
		require.NotEmpty(b, plantest.Parse(b, document).Summary().Changes)
	}
}
