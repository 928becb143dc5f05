package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/patience"
)

// heartbeat keeps something alive in the background until it is stopped or lost.
type heartbeat struct {
	lost chan struct{}
	lose func()
	stop func()
}

// start calls beat at each interval. It outlives ctx, because work that has been
// interrupted still needs its lease and its run in order to commit.
func (h *heartbeat) start(ctx context.Context, interval time.Duration, beat func(context.Context)) {
	h.lost = make(chan struct{})
	h.lose = sync.OnceFunc(func() { close(h.lost) })
	h.stop = background.Go(ctx, func(ctx context.Context) {
		for patience.Sleep(ctx, interval) {
			// A connection that hangs must not end the heartbeat.
			limited, cancel := context.WithTimeout(ctx, defaultTTL/3)
			beat(limited)
			cancel()
		}
	})
}
