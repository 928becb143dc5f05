package gitrepo

import (
	"context"
	"path"
	"strings"
	"sync"
)

// Ignored returns a function that reports whether git ignores a file of the repository that holds
// dir, named from its top. It asks git at its first call. If git fails, nothing counts as ignored.
func Ignored(ctx context.Context, dir string) func(name string) bool {
	list := sync.OnceValue(func() map[string]bool {
		out, _ := Output(ctx, dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--full-name", "--", ":/")
		ignored := map[string]bool{}
		for name := range strings.SplitSeq(out, "\x00") {
			ignored[strings.TrimSuffix(name, "/")] = true
		}
		return ignored
	})
	return func(name string) bool {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			if list()[name] {
				return true
			}
		}
		return false
	}
}
