// Package store reads and updates a state where it lives: in a local file, or
// in any backend of the engine. Plain terraform and tofu can work beside it.
package store

import (
	"context"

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
