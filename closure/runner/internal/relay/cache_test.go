//go:build linux

package relay

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

const oneThing = `resource "probe_thing" "a" { value = "x" }`

func TestRootsShareACachedSchema(t *testing.T) {
	t.Parallel()
	first := newRig(t, "tofu", oneThing, "PROBE_LARGE=1", "PWD=/first")
	fetched, fromCache := first.schema()
	assert.False(t, fromCache)

	second := newRig(t, "terraform", oneThing)
	second.env = append(first.env, "PWD=/second", "TF_DATA_DIR=.terraform")
	cached, fromCache := second.schema()
	assert.True(t, fromCache)
	assert.Equal(t, fetched.types.encode(), cached.types.encode())
	second.plan()
	assert.Equal(t, 1, first.probe.Count("schema"))

	// Another environment must ask again, and then shares the copy.
	copies := first.cached("schema")
	second.env = append(second.env, "BUILD_NUMBER=2")
	_, fromCache = second.schema()
	assert.False(t, fromCache)
	assert.Equal(t, copies, first.cached("schema"))
}

func TestASchemaThatDependsOnTheEnvironment(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing, "PROBE_LARGE=1")
	assert.Contains(t, string(g.plan().Changes), `"after_sensitive":{}`)
	g.env = append(g.env, "PROBE_SENSITIVE=1")
	assert.Contains(t, string(g.plan().Changes), `"after_sensitive":{"value":true}`)
}

func TestAScriptInAProvidersPlaceIsAskedForItsSchemaEachTime(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing)
	require.NoError(t, os.Rename(g.probe.Program, g.Path("real")))
	g.Write(enginetest.Files{"script": "#!/bin/sh\n[ -e sensitive ] && export PROBE_SENSITIVE=1\nexec ./real\n"})
	require.NoError(t, exec.Command("install", g.Path("script"), g.probe.Program).Run())
	g.probe.Lock(g.Workspace)
	g.schema()
	g.Write(enginetest.Files{"sensitive": "now"})
	assert.Contains(t, string(g.plan().Changes), `"after_sensitive":{"value":true}`)
}

func TestTheUsersOwnErrorIsNotTheRelaysFault(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", `resource "probe_thing" "a" { valeu = "x" }`, "PROBE_LARGE=1")
	g.schema()
	r := g.start()
	assert.NoError(t, r.Check(g.fail(r)))
}

func TestDamagedEntriesAreMissesAndAreMended(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing, "PROBE_LARGE=1")
	whole, _ := g.schema()
	for _, damage := range []func([]byte) []byte{
		func([]byte) []byte { return nil },
		func(entry []byte) []byte { return entry[:len(entry)/2] },
		func(entry []byte) []byte { entry[len(entry)-3] ^= 1; return entry },
	} {
		for _, kind := range []string{"schema", "profile"} {
			require.NotEmpty(t, g.cached(kind))
			for _, path := range g.cached(kind) {
				entry, err := os.ReadFile(path)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, damage(entry), 0o600))
			}
			for _, wantCached := range []bool{false, true} {
				shown, fromCache := g.schema()
				assert.Equal(t, wantCached, fromCache, kind)
				assert.Equal(t, whole.types.encode(), shown.types.encode())
			}
		}
	}
}

func TestAnotherBuildOfAProviderHasItsOwnSchema(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing, "PROBE_LARGE=1")
	g.schema()
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(g.probe.Program), "NOTES"), nil, 0o600))
	g.probe.Lock(g.Workspace)
	_, fromCache := g.schema()
	assert.False(t, fromCache)
}

func TestAProfileWithTheWrongProtocolIsDropped(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", oneThing, "PROBE_LARGE=1")
	g.schema()
	c := openCache(newSurroundings(g.env, g.Dir))
	key := filepath.Base(g.cached("profile")[0])
	known := c.profile(key)
	whole, _ := c.schema(known)
	c.remember(key, known, protocol5, whole)

	r := g.start()
	assert.ErrorContains(t, r.Check(g.fail(r)), "has changed its protocol")
	g.plan()
}

func newCache(t *testing.T) cache {
	return openCache(surroundings{env: environment{"XDG_CACHE_HOME=" + t.TempDir()}})
}

func TestAnEntryCannotPassForAnother(t *testing.T) {
	c := newCache(t)
	c.put("a", []byte("content"))
	require.NoError(t, os.Link(filepath.Join(c.dir, "a"), filepath.Join(c.dir, "b")))
	_, found := c.get("a")
	assert.True(t, found)
	_, found = c.get("b")
	assert.False(t, found)
}

func TestUnusedEntriesAreRemoved(t *testing.T) {
	c := newCache(t)
	c.put("used", nil)
	c.put("unused", nil)
	for _, key := range []string{"used", "unused"} {
		require.NoError(t, os.Chtimes(filepath.Join(c.dir, key), time.Time{}, time.Now().Add(-2*keepUnused)))
	}
	c.get("used")
	c.put("new", nil)
	assert.FileExists(t, filepath.Join(c.dir, "used"))
	assert.NoFileExists(t, filepath.Join(c.dir, "unused"))
}

func TestACacheThatOthersCanWriteIsNotUsed(t *testing.T) {
	s := surroundings{env: environment{"HOME=" + t.TempDir()}}
	require.NoError(t, os.Chmod(openCache(s).dir, 0o770))
	assert.Zero(t, openCache(s))
	assert.Zero(t, openCache(surroundings{}), "nor is one without a home")
}

// settle waits until a checksum of dir can be remembered.
func settle(t *testing.T, dir string) {
	if !keepsChangeTimes(dir) {
		t.Skip("on this file system, no checksum is remembered")
	}
	require.Eventually(t, func() bool {
		s, err := stampPackage(dir)
		return err == nil && s.conclusive
	}, patience, poll)
}

func TestAChecksumIsRememberedOnlyWhileNothingChanges(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(program string) error{
		"same size and time": func(program string) error {
			info, _ := os.Stat(program)
			defer os.Chtimes(program, time.Time{}, info.ModTime()) //nolint:errcheck // the file has just been written
			return os.WriteFile(program, []byte("evil"), 0o700)
		},
		"another file": func(program string) error { return os.WriteFile(program+".so", nil, 0o600) },
		"renamed":      func(program string) error { return os.Rename(program, program+"2") },
		"behind a link": func(program string) error {
			return os.WriteFile(filepath.Join(program, "..", "..", "linked"), []byte("new"), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, w := newCache(t), &enginetest.Workspace{T: t, Dir: t.TempDir()}
			w.Write(enginetest.Files{"package/program": "good", "linked": "old"})
			dir := w.Path("package")
			require.NoError(t, os.Symlink("../linked", w.Path("package/link")))
			settle(t, dir)
			before, err := checksum(t.Context(), dir, c)
			require.NoError(t, err)

			// Any reading would fail now.
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			remembered, err := checksum(ended, dir, c)
			require.NoError(t, err)
			assert.Equal(t, before, remembered)

			require.NoError(t, change(w.Path("package/program")))
			settle(t, dir)
			after, err := checksum(t.Context(), dir, c)
			require.NoError(t, err)
			assert.NotEqual(t, before, after)
		})
	}
}

func TestAFileThatHasJustChangedProvesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	before := time.Now()
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	info, err := os.Stat(path)
	require.NoError(t, err)
	_, conclusive := markFile(path, info, before)
	assert.False(t, conclusive)
}
