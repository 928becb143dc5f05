package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/tfclosure/tfclosure/internal/host/private"
)

// diskCache keeps file summaries. Its reader checks every entry, so writes need
// be neither atomic nor synced, and no failure here matters.
type diskCache struct {
	home    string
	used    sync.Map
	prepare sync.Once
}

func (c *diskCache) path(key string) string {
	return filepath.Join(private.HomePath(c.home), "cache", key)
}

func (c *diskCache) Get(key string) ([]byte, bool) {
	c.used.Store(key, true)
	entry, err := os.ReadFile(c.path(key))
	return entry, err == nil
}

func (c *diskCache) Put(key string, entry []byte) {
	c.prepare.Do(func() {
		if _, err := private.Home(c.home); err == nil {
			_ = os.MkdirAll(c.path(""), 0o700)
		}
	})
	_ = os.WriteFile(c.path(key), entry, 0o600)
}

// summaryName matches the key of a summary in any format: it ends with the digest of its file.
var summaryName = regexp.MustCompile(`^\w+[0-9a-f]{64}$`)

// sweep removes the summaries that this load has not used. They hold the literals
// of files that have since been edited, which is how a secret is taken out of one.
func (c *diskCache) sweep() {
	entries, _ := os.ReadDir(c.path(""))
	for _, entry := range entries {
		if _, used := c.used.Load(entry.Name()); !used && summaryName.MatchString(entry.Name()) {
			_ = os.Remove(c.path(entry.Name()))
		}
	}
}
