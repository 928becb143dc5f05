package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSweepRemovesOnlyWhatIsAbandoned(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	living, err := New()
	require.NoError(t, err)
	defer living.Remove()
	killed, err := New()
	require.NoError(t, err)
	require.NoError(t, killed.owner.Close())
	foreign, beingMade := filepath.Join(os.TempDir(), "tfclosure-notes"), filepath.Join(os.TempDir(), prefix+"1")
	require.NoError(t, os.Mkdir(foreign, 0o700))
	require.NoError(t, os.Mkdir(beingMade, 0o700))

	Sweep()
	assert.NoDirExists(t, killed.Path())
	assert.DirExists(t, living.Path())
	assert.DirExists(t, foreign)
	assert.DirExists(t, beingMade)
}
