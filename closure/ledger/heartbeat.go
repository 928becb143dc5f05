package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/patience"
)

// heartbeat keeps something alive in the background until it is stopped or lost.
type heartbeat struct {
	lost    chan struct{}
	lose    func()
	cancel  context.CancelFunc
	stopped chan struct{}
}

// start calls beat at each interval. It outlives ctx, because work that has been
// interrupted still needs its lease and its run in order to commit.
func (h *heartbeat) start(ctx context.Context, interval time.Duration, beat func(context.Context)) {
	ctx, h.cancel = context.WithCancel(context.WithoutCancel(ctx))
	h.lost, h.stopped = make(chan struct{}), make(chan struct{})
	h.lose = sync.OnceFunc(func() { close(h.lost) })
	go func() {
		defer close(h.stopped)
		for patience.Sleep(ctx, interval) {
			// A connection that hangs must not end the heartbeat.
			limited, cancel := context.WithTimeout(ctx, defaultTTL/3)
			beat(limited)
			cancel()
		}
	}()
}

func (h *heartbeat) stop() {
	h.cancel()
	<-h.stopped
}

// forCleanup returns a context for work that must be tried even after ctx ends.
func forCleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), defaultTTL)
}
