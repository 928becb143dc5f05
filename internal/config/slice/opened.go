package slice

import (
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// OpenedPaths returns the fixed paths, from the root module, that may reach an
// argument of a data source among the blocks. Its provider may open them during a plan.
func OpenedPaths(t *config.Tree, blocks []target.Block) []string {
	pending := slices.DeleteFunc(slices.Clone(blocks), func(b target.Block) bool { return b.Kind() != target.Data })
	seen := map[target.Block]bool{}
	var paths []string
	for ; len(pending) > 0; pending = pending[1:] {
		b := pending[0]
		t.VisitParts(b, func(in *config.Call, p *summary.Part) {
			for _, r := range p.Reads {
				// A resource has many strings, and passes few on. Only what starts at path.module counts there.
				isLikely := mayHoldPath(b, p.Name) && (r.InModule || b.Kind() != target.Resource)
				if r.Kind == summary.NamesPath && isLikely && !syntax.IsWorkingData(path.Base(r.Path)) {
					paths = append(paths, in.PathOf(r))
				}
			}
		})
		for e := range t.Graph.Dependencies(b) {
			if !seen[e.To] && carriesValue(e) {
				seen[e.To] = true
				pending = append(pending, e.To)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func carriesValue(e graph.Edge) bool {
	if e.Kind == graph.Module { // to a call's for_each, or from a whole module to its outputs
		return e.To.Kind() == target.Module || e.To.Kind() == target.Output
	}
	return e.Kind == graph.Reference && mayHoldPath(e.From, e.Argument)
}

// mayHoldPath rules out the arguments of a resource or a data source that only describe or select.
func mayHoldPath(b target.Block, argument string) bool {
	if !b.Kind().IsResource() {
		return true
	}
	switch argument {
	case "tags", "tags_all", "labels", "annotations", "filter", "name", "description", "count":
		return false
	}
	return !strings.HasPrefix(argument, "lifecycle.")
}
