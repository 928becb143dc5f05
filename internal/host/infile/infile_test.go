package infile_test

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessStreamIsRefusedInLittleMemory(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := textin.Read(infile.Stream{Reader: endless{}}, 128<<20)
	runtime.ReadMemStats(&after)
	assert.ErrorIs(t, err, textin.ErrTooLarge)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(80<<20))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAStreamIsReadWholeUpToItsLimit(t *testing.T) {
	long := bytes.Repeat([]byte("0123456789a"), 6_300_000)
	for _, tmp := range []string{t.TempDir(), "/absent"} {
		t.Setenv("TMPDIR", tmp)
		for _, size := range []int{1, 512, 513, 1 << 20, len(long)} {
			stream := func() io.Reader { return infile.Stream{Reader: bytes.NewReader(long[:size])} }
			got, err := textin.Read(stream(), int64(size))
			require.NoError(t, err)
			assert.True(t, bytes.Equal(long[:size], got), size)
			_, err = textin.Read(stream(), int64(size-1))
			assert.ErrorIs(t, err, textin.ErrTooLarge, size)
		}
	}
}
