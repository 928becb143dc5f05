package stack

import (
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

// tally counts the files that are opened, and the summaries that are made, each of which takes a parse.
type tally struct {
	summaryCache
	mu             sync.Mutex
	opened, parsed map[string]int
}

func (c *tally) Put(key string, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.Contains(string(value), "input") { // other files have identical twins, which may be parsed side by side
		c.parsed[key]++
	}
	c.summaryCache.Put(key, value)
}

type countedFS struct {
	fstest.MapFS
	*tally
}

func (f countedFS) Open(name string) (fs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opened[name]++
	return f.MapFS.Open(name)
}

func TestEachModuleIsReadAndParsedOnce(t *testing.T) {
	counts := &tally{opened: map[string]int{}, parsed: map[string]int{}}
	before, after := fstest.MapFS{}, fstest.MapFS{}
	for name, text := range estate.Repository(10) {
		before[name] = &fstest.MapFile{Data: []byte(text)}
		after[name] = &fstest.MapFile{Data: []byte(strings.Replace(text, "-v1", "-v2", 1))}
	}
	a, err := newComparison(before, countedFS{after, counts}, Options{})
	require.NoError(t, err)
	a.summaries, a.before.summaries, a.after.summaries = counts, counts, counts
	require.NoError(t, a.run(t.Context()))
	a.spread()
	require.Len(t, a.impact().Roots, 10)

	assert.Equal(t, 1, counts.opened[estate.SharedFile])
	assert.Greater(t, len(counts.parsed), 30)
	for _, times := range counts.parsed {
		assert.Equal(t, 1, times)
	}
}
