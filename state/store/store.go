// Package store reads and updates a state where it lives: in a local file, or
// in any backend of the engine. Plain terraform and tofu can work beside it.
package store

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/tfclosure/tfclosure/state"
)

// Store holds one state.
type Store interface {
	// Read returns the latest state, which is nil if there is none yet.
	Read(ctx context.Context) (*state.State, error)
	// Update replaces the latest state with what change makes of it, and loses
	// nobody's write in between. To write nothing, change returns its argument.
	// It may be called several times.
	Update(ctx context.Context, change func(latest *state.State) (*state.State, error)) (*state.State, error)
}

const defaultLockTimeout = 5 * time.Minute

// patience spaces out retries until a timeout.
type patience struct {
	deadline  time.Time
	pause     time.Duration
	announced bool
}

func newPatience(timeout time.Duration) patience {
	return patience{deadline: time.Now().Add(cmp.Or(timeout, defaultLockTimeout)), pause: 5 * time.Millisecond}
}

func (p *patience) announce(onWait func()) {
	if !p.announced && onWait != nil {
		onWait()
	}
	p.announced = true
}

// wait sleeps, and reports whether another try is due.
func (p *patience) wait(ctx context.Context) bool {
	if time.Now().After(p.deadline) {
		return false
	}
	p.pause = min(2*p.pause, 500*time.Millisecond)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(p.pause/2 + rand.N(p.pause)):
		return true
	}
}
