package runner

import (
	"context"
	"os"

	"github.com/tfclosure/tfclosure/internal/textin"
	"github.com/tfclosure/tfclosure/state"
)

// readStateQuickly spares the scan of a large local state that it has seen
// before. Anything out of the ordinary is left to the store.
func (r *Runner) readStateQuickly(ctx context.Context) (*state.State, error) {
	const worthIndexing, tooLarge = 1 << 20, 4 << 30
	b, err := r.backend()
	if err != nil || !b.isLocal() || r.options.NoCache {
		return r.readState(ctx)
	}
	file, err := os.Open(r.localStatePath(b))
	if err != nil {
		return r.readState(ctx)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() < worthIndexing {
		return r.readState(ctx)
	}
	data, err := textin.Read(file, tooLarge)
	if err != nil {
		return r.readState(ctx)
	}
	cache, key := &diskCache{root: r.root}, "state-"+r.workspace
	index, _ := cache.Get(key)
	latest, fits, err := state.ParseIndexed(data, index)
	if err != nil {
		return r.readState(ctx)
	}
	if !fits {
		cache.Put(key, latest.Index())
	}
	return latest, nil
}
