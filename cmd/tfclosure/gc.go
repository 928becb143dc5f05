package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by a fifth between collections, but by at
// least 24 MiB. Go's default would collect all the time while small inputs are
// parsed, and hold a large state's size again in garbage.
func paceCollector() {
	const headroom, smallestHeap, leastPercent = 24 << 20, 4 << 20, 20
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(leastPercent, int(100*headroom/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{}) // runs after the next collection
}
