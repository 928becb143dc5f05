package planner

import (
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/host/mirror"
)

// Paths from the mirror of the root module.
const (
	realRootLink    = "../.tfclosure-real-root"
	fallbackDataDir = ".tfclosure-data"
)

// realRootOf says how a slice's expressions reach the real root module.
func realRootOf(setup *workspace.Setup) configslice.RealRoot {
	root := filepath.ToSlash(setup.Root)
	where := configslice.RealRoot{Absolute: setup.AbsoluteDir(), Files: root}
	readsAsPattern := strings.ContainsAny(root, `*?[]{}\`)
	changesInAString := cty.NormalizeString(root) != root
	if readsAsPattern || changesInAString {
		where.Files = realRootLink
	}
	return where
}

// overlayOf returns how the mirror differs from the real tree, and what the engine's environment must say of that.
//
// Providers and their programs inherit that environment, and may run an engine of their
// own. So the slice's data directory lies where the engine looks anyway, if it can.
func overlayOf(setup *workspace.Setup, s slice) (overlay mirror.Overlay, env []string) {
	overlay = mirror.Overlay{Files: maps.Clone(s.Files), Links: map[string]string{}}
	if realRootOf(setup).Files == realRootLink {
		overlay.Links[realRootLink] = setup.Root
	}
	dataDir := path.Clean(setup.DataDir)
	if filepath.IsAbs(setup.Getenv("TF_DATA_DIR")) {
		dataDir = fallbackDataDir
		env = []string{"TF_DATA_DIR=" + dataDir}
		overlay.Files[path.Join(dataDir, "environment")] = []byte(setup.Name)
		overlay.Links[path.Join(dataDir, "providers")] = setup.Path(setup.DataDir, "providers")
	}
	overlay.Files[path.Join(dataDir, "modules", "modules.json")] = s.Manifest

	backendRecord := path.Join(dataDir, "terraform.tfstate")
	overlay.Hides = func(name string) bool {
		isRootSource := syntax.IsSourceFile(name) && path.Dir(name) == "."
		return isRootSource || name == config.LockFile || name == backendRecord
	}
	return overlay, env
}
