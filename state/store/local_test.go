package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
)

func add(name string) func(*state.State) (*state.State, error) {
	return func(latest *state.State) (*state.State, error) {
		result, err := state.Parse(fmt.Appendf(nil, `{"version":4,"lineage":%q,"resources":[{"mode":"managed","type":"t","name":%[1]q,"instances":[{}]}]}`, name))
		if err != nil {
			return nil, err
		}
		return latest.Merge(state.Patch{Result: result})
	}
}

func TestLocalLosesNoUpdate(t *testing.T) {
	s := store.Local{Path: filepath.Join(t.TempDir(), "new", "state")}
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			_, err := s.Update(t.Context(), func(latest *state.State) (*state.State, error) { return latest, nil })
			assert.NoError(t, err)
			_, err = s.Update(t.Context(), add(fmt.Sprint("r", i)))
			assert.NoError(t, err)
			latest, err := s.Read(t.Context())
			assert.NoError(t, err)
			assert.NotEmpty(t, latest.Inventory())
		})
	}
	writers.Wait()
	latest, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, latest.Inventory(), 20)
	assert.EqualValues(t, 20, latest.Serial())
	backup, err := store.Local{Path: s.Path + ".backup"}.Read(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 19, backup.Serial())
	files, err := os.ReadDir(filepath.Dir(s.Path))
	require.NoError(t, err)
	assert.Len(t, files, 2)
}

func TestLocalKeepsTheLinkTheModeAndUnknownFields(t *testing.T) {
	dir := t.TempDir()
	actual, link := filepath.Join(dir, "actual"), filepath.Join(dir, "link")
	require.NoError(t, os.WriteFile(actual, []byte(`{"version":4,"lineage":"kept","serial":7,"future":12345678901234567890,"resources":[]}`), 0o600))
	require.NoError(t, errors.Join(os.Chmod(actual, 0o640), os.Symlink(actual, link)))
	next, err := store.Local{Path: link}.Update(t.Context(), add("a"))
	require.NoError(t, err)
	assert.Equal(t, "kept", next.Lineage())
	text, err := os.ReadFile(actual)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)"serial": 8.*12345678901234567890.*"a"`, string(text))
	info, err := os.Stat(actual)
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode().Perm())
}

func TestLocalGivesUpOnALock(t *testing.T) {
	s := store.Local{Path: filepath.Join(t.TempDir(), "state"), LockTimeout: time.Millisecond}
	refused := errors.New("refused")
	_, err := s.Update(t.Context(), func(*state.State) (*state.State, error) {
		_, err := s.Update(t.Context(), add("a"))
		assert.ErrorIs(t, err, diag.StateLocked)
		assert.ErrorContains(t, err, "locked by tfclosure")

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = store.Local{Path: s.Path}.Update(ctx, add("a"))
		assert.ErrorIs(t, err, diag.Canceled)
		return nil, refused
	})
	assert.ErrorIs(t, err, refused)
	assert.NoFileExists(t, s.Path)
}

func TestLocalDoesNotTakeACutOffWriteForNoState(t *testing.T) {
	s := store.Local{Path: filepath.Join(t.TempDir(), "state")}
	require.NoError(t, errors.Join(os.WriteFile(s.Path, nil, 0o600), os.WriteFile(s.Path+".backup", []byte("{}"), 0o600)))
	_, err := s.Read(t.Context())
	assert.ErrorIs(t, err, diag.InvalidState)
	_, err = s.Update(t.Context(), add("a"))
	assert.ErrorContains(t, err, "backup")
}

func TestLocalFollowsALinkToAStateThatDoesNotExistYet(t *testing.T) {
	dir := t.TempDir()
	s := store.Local{Path: filepath.Join(dir, "link")}
	require.NoError(t, os.Symlink("shared/state", s.Path))
	_, err := s.Update(t.Context(), func(latest *state.State) (*state.State, error) { return latest, nil })
	require.NoError(t, err)
	_, err = s.Update(t.Context(), add("a"))
	require.NoError(t, err)

	shared, err := store.Local{Path: filepath.Join(dir, "shared", "state")}.Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, shared.Inventory(), 1)
	_, err = os.Readlink(s.Path)
	assert.NoError(t, err, "it is still a link")
}

func TestLocalFinishesAWriteThatWasCutOff(t *testing.T) {
	dir := t.TempDir()
	s := store.Local{Path: filepath.Join(dir, "state")}
	_, err := s.Update(t.Context(), add("a"))
	require.NoError(t, err)
	whole, err := os.ReadFile(s.Path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(os.WriteFile(filepath.Join(dir, ".state.tfclosure"), whole, 0o600), os.WriteFile(s.Path, whole[:20], 0o600)))

	latest, err := s.Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, latest.Inventory(), 1)
	latest, err = s.Update(t.Context(), add("b"))
	require.NoError(t, err)
	assert.Len(t, latest.Inventory(), 2)
}
