// Package patience spaces out retries until a timeout.
package patience

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"
)

// Retry is one series of tries.
type Retry struct {
	deadline  time.Time
	pause     time.Duration
	announced bool
}

// For begins a series. A timeout of zero is five minutes.
func For(timeout time.Duration) *Retry {
	return &Retry{deadline: time.Now().Add(cmp.Or(timeout, 5*time.Minute)), pause: 5 * time.Millisecond}
}

// Announce calls onWait the first time.
func (r *Retry) Announce(onWait func()) {
	if !r.announced {
		onWait()
	}
	r.announced = true
}

// Wait sleeps, and reports whether another try is due.
func (r *Retry) Wait(ctx context.Context) bool {
	if time.Now().After(r.deadline) {
		return false
	}
	r.pause = min(2*r.pause, 500*time.Millisecond)
	return Sleep(ctx, r.pause/2+rand.N(r.pause))
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
