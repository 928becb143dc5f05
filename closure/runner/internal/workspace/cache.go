package workspace

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/private"
)

// diskCache keeps file summaries. Its reader checks every entry, so writes need
// be neither atomic nor synced, and no failure here matters.
type diskCache struct {
	root    string
	used    sync.Map
	prepare sync.Once
	written bool
}

func (c *diskCache) path(key string) string {
	return filepath.Join(private.HomePath(c.root), "cache", key)
}

func (c *diskCache) Get(key string) ([]byte, bool) {
	c.used.Store(key, true)
	entry, err := os.ReadFile(c.path(key))
	return entry, err == nil
}

func (c *diskCache) Put(key string, entry []byte) {
	c.prepare.Do(func() {
		if _, err := private.Home(c.root); err == nil {
			c.written = os.MkdirAll(c.path(""), 0o700) == nil
		}
	})
	_ = os.WriteFile(c.path(key), entry, 0o600)
}

// sweep removes what this load has not used, unless another branch may soon want it.
func (c *diskCache) sweep() {
	const keepUnused = 7 * 24 * time.Hour
	if !c.written {
		return
	}
	entries, _ := os.ReadDir(c.path(""))
	for _, entry := range entries {
		if _, used := c.used.Load(entry.Name()); used {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.Remove(c.path(entry.Name()))
		}
	}
}
