package config

import (
	"maps"
	"path"

	"github.com/tfclosure/tfclosure/diag"
)

const (
	maxModuleDepth = 100
	maxModuleDirs  = 50_000    // links can make a few directories look like any number
	maxBlocks      = 5_000_000 // counting a module's blocks once for each call
)

// size is what one call of the module counts towards maxBlocks.
func (m *Module) size() int { return len(m.blocks) + 1 }

// checkSize refuses a tree that is too large, before the calls below level are made.
func (l *loader) checkSize(level []*Call) error {
	// A few small modules that each call the next twice make millions of calls. Counting
	// ahead reads modules one by one, so it is done only where the calls multiply.
	const manyCalls = 5_000
	calls := 0
	for _, c := range level {
		calls += len(c.Module.calls)
	}
	blocks := l.blocks
	var ahead *forecast
	if calls > manyCalls {
		ahead = l.newForecast()
	}
	for _, c := range level {
		if ahead != nil {
			blocks += ahead.sizeWithCalls(c.Module, c.Local, 0)
		} else {
			blocks += c.Module.size()
		}
		if blocks > maxBlocks {
			return diag.Errorf(diag.InputTooLarge, "the configuration has more than %d blocks, counting those of a module once for each call", maxBlocks).
				WithFix("split it into several root modules")
		}
	}
	return nil
}

// forecast counts the blocks below a module, without making its calls.
// It follows only local sources, and gives up on what it cannot read, so it never counts too many.
type forecast struct {
	reader    loader
	sizes     map[*Module]int
	readsLeft int
}

func (l *loader) newForecast() *forecast {
	const maxReads = 1000
	reader := loader{Tree: l.Tree, lenient: true, modules: maps.Clone(l.modules)}
	return &forecast{reader: reader, sizes: map[*Module]int{}, readsLeft: maxReads}
}

func (f *forecast) sizeWithCalls(m *Module, local bool, depth int) int {
	if size, known := f.sizes[m]; known || depth > maxModuleDepth {
		return size
	}
	f.sizes[m] = 0 // for a module that calls itself
	size := m.size()
	for _, b := range m.calls {
		if !isLocal(b.source()) {
			continue
		}
		if child := f.module(path.Join(m.dir, b.source()), local); child != nil {
			size = min(size+f.sizeWithCalls(child, local, depth+1), maxBlocks+1)
		}
	}
	f.sizes[m] = size
	return size
}

func (f *forecast) module(dir string, local bool) *Module {
	if f.reader.modules[dir] == nil && f.readsLeft > 0 {
		f.readsLeft--
		f.reader.readModules([]*Call{{Record: ManifestRecord{Dir: dir}, Local: local}})
	}
	return f.reader.modules[dir]
}
