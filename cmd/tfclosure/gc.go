package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/internal/hugepage"
)

const preparedBytes = 34 << 20

// prepareHeap leaves the heap's first pages free and marked for huge pages.
// Faulting them in one by one is half the time of loading a large workspace.
// Keep the result alive: it fences those pages off from a large state, which would have to be cleared there.
func prepareHeap() (fence []byte) {
	// affected holds graphs and no state. Those are costly to collect, so it is faster with Go's default.
	if os.Getenv("GOGC") != "" || slices.Index(os.Args, "affected") == 1 {
		return nil
	}
	debug.SetGCPercent(-1)
	pages := hugepage.Make(preparedBytes)
	fence = make([]byte, 4<<20)
	runtime.KeepAlive(pages)
	runtime.GC()
	paceCollector(0)
	go catchFirstCollection()
	return fence
}

// catchFirstCollection lowers the percentage as soon as a large state has been read. The cleanup
// would come late: it waits for the sweeper, which is in no hurry while the next collection is far off.
func catchFirstCollection() {
	const interval, checks = 4 * time.Millisecond, 50
	atStart := liveBytes()
	for range checks {
		time.Sleep(interval)
		if liveBytes() != atStart {
			allowGrowth(preparedBytes)
			return
		}
	}
}

// paceCollector lets the heap grow by a fifth between collections, but by at
// least 22 MiB. Go's default would collect all the time while small inputs are
// parsed, and hold a large state's size again in garbage. Reading a large state
// causes the first collection; after it, a warm load fits in the prepared pages.
func paceCollector(collections int) {
	headroom := uint64(22 << 20)
	if collections < 2 {
		headroom = preparedBytes
	}
	allowGrowth(headroom)
	runtime.AddCleanup(new(*int), paceCollector, collections+1) // runs after the next collection
}

func allowGrowth(headroom uint64) {
	const smallestHeap, leastPercent = 4 << 20, 20
	debug.SetGCPercent(max(leastPercent, int(100*headroom/max(liveBytes(), smallestHeap))))
}

func liveBytes() uint64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return live[0].Value.Uint64()
}
