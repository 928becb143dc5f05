package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/private"

	"github.com/zeebo/xxh3"
)

const (
	// cacheName ends in the version of the format.
	cacheName  = "providers-1"
	keepUnused = 14 * 24 * time.Hour
	sealSize   = 8
)

// cache keeps checksums and schemas for all the root modules of a user. The zero value keeps nothing.
// Every entry is sealed, so a damaged one is a miss, and no failure to write matters.
type cache struct{ dir string }

func openCache(s surroundings) cache {
	base := s.env.get("XDG_CACHE_HOME")
	if base == "" {
		base = filepath.Join(s.env.get("HOME"), ".cache")
	}
	dir := filepath.Join(base, "tfclosure", cacheName)
	// It must be private, as whoever can write here can vouch for a provider.
	if !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o700) != nil || !isPrivate(dir) {
		return cache{}
	}
	return cache{dir}
}

func cacheKey(kind string, parts ...string) string {
	return fmt.Sprintf("%s-%x", kind, sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// seal covers the key too, so that one entry cannot pass for another.
func seal(key string, content []byte) []byte {
	return binary.BigEndian.AppendUint64(nil, xxh3.HashSeed(content, xxh3.HashString(key)))
}

func (c cache) get(key string) ([]byte, bool) {
	if c.dir == "" || key == "" {
		return nil, false
	}
	path := filepath.Join(c.dir, key)
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < sealSize {
		return nil, false
	}
	content := entry[sealSize:]
	if !bytes.Equal(entry[:sealSize], seal(key, content)) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // it is in use
	return content, true
}

func (c cache) put(key string, content []byte) {
	if c.dir == "" {
		return
	}
	c.sweep()
	_ = private.WriteFile(filepath.Join(c.dir, key), bytes.NewReader(append(seal(key, content), content...)))
}

func (c cache) remove(key string) {
	if c.dir != "" {
		_ = os.Remove(filepath.Join(c.dir, key))
	}
}

func (c cache) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepUnused {
			c.remove(entry.Name())
		}
	}
}
