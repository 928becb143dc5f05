package workspace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASweepErasesUnusedSummariesAtOnce(t *testing.T) {
	root, old, current := t.TempDir(), "90"+strings.Repeat("a", 64), "90"+strings.Repeat("b", 64)
	earlier := &diskCache{home: root}
	for _, key := range []string{old, current, "no-summary"} {
		earlier.Put(key, []byte("literal"))
	}
	load := &diskCache{home: root} // it writes nothing, as when a file has been deleted
	load.Get(current)
	load.sweep()
	assert.NoFileExists(t, load.path(old))
	assert.FileExists(t, load.path(current))
	assert.FileExists(t, load.path("no-summary"))
}
