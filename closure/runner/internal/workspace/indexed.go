package workspace

import (
	"context"
	"os"

	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/state"
)

// readStateQuickly spares the scan of a large local state that it has seen
// before. Anything out of the ordinary is left to the store.
func (s *Setup) readStateQuickly(ctx context.Context) (*state.State, error) {
	const worthIndexing, tooLarge = 1 << 20, 4 << 30
	location, err := s.Location()
	if err != nil || location.LocalPath == "" || s.options.NoCache {
		return s.ReadState(ctx)
	}
	defer timing.Measure(ctx, "reading the state")()
	file, err := os.Open(location.LocalPath)
	if err != nil {
		return s.ReadState(ctx)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() < worthIndexing {
		return s.ReadState(ctx)
	}
	data, err := textin.Read(file, tooLarge)
	if err != nil {
		return s.ReadState(ctx)
	}
	cache, key := &diskCache{home: s.Home}, "state-"+s.Name
	index, _ := cache.Get(key)
	latest, newIndex, err := state.ParseIndexed(data, index)
	if err != nil {
		return s.ReadState(ctx)
	}
	if newIndex != nil {
		cache.Put(key, newIndex)
	}
	return latest, nil
}
