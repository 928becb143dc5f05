package slice

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// filter decides what stays inside the kept blocks of one call.
type filter struct {
	*cutter
	in *config.Call
}

// mayCut reports whether anything below the path can be left out.
func mayCut(p []string) bool {
	switch p[0] {
	case "locals", "variable":
		return len(p) == 2
	case "module":
		return len(p) == 2 || len(p) == 3 && (p[2] == "providers" || p[2] == "_")
	case "terraform":
		return len(p) == 2 || len(p) == 3 && p[2] == "provider_meta" ||
			p[2] == "required_providers" && (len(p) <= 4 || len(p) == 5 && p[4] == "configuration_aliases")
	}
	return false
}

// keeps judges a path: a block's type, its first label, and the names below it.
func (f filter) keeps(p []string) bool {
	has := func(in *config.Call, kind target.Kind, name string) bool {
		return f.kept[target.NewBlock(in.Address, kind, name)]
	}
	last := p[len(p)-1]
	switch p[0] {
	case "locals":
		return has(f.in, target.Local, last)
	case "variable":
		return last != "validation" || has(f.in, target.Variable, p[1])
	case "module":
		child := f.in.Children[p[1]]
		if len(p) == 4 && p[2] == "providers" {
			return has(child, target.Provider, last)
		}
		// An argument for no variable stays, so that the engine reports it.
		return len(p) == 3 && !config.IsCallArgument(last) || has(child, target.Variable, last) ||
			child.Module.Lookup(target.Variable, last) == nil
	case "terraform":
		switch len(p) {
		case 3:
			return f.keepsBackend || !config.IsBackendBlock(last)
		case 4:
			return f.providers[f.in.Module.ProviderSource(last)]
		case 6:
			return has(f.in, target.Provider, last)
		}
	}
	return true
}

func below(p []string, name string) []string { return append(slices.Clip(p), name) }

func firstLabel(labels []string) string { return append(slices.Clip(labels), "")[0] }
