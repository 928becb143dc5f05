package planner

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// Remarks returns what there is to say about a final scope.
func Remarks(g *graph.Graph, scope *closure.Scope, destroy bool) diag.List {
	dependents, outputs := scope.Stale()
	var names []string
	for address := range dependents.All() {
		name := address.String()
		if node, _ := g.Node(address.Block()); node.PreventDestroy {
			names = slices.Insert(names, 0, name+" (which has prevent_destroy)")
		} else {
			names = append(names, name)
		}
	}
	for _, name := range outputs {
		names = append(names, "output."+name)
	}
	if len(names) == 0 {
		return scope.Diagnostics()
	}
	stale := diag.Warningf(diag.StaleDependents, "these depend on the scope, and may be left stale: %s", quote.List(names, 10))
	if destroy {
		return append(scope.Diagnostics(), stale.WithFix("remove their references to what is destroyed, then run a full plan"))
	}
	return append(scope.Diagnostics(), stale.WithFix("include them with %s", remedy.WithDependents))
}

// withFirstStage names what to apply first where a count or for_each is not known until apply.
func withFirstStage(failures diag.List, g *graph.Graph, planned []target.Address) diag.List {
	for i, d := range failures {
		if !errors.Is(d, diag.UnknownInstances) {
			continue
		}
		if first := firstStage(g, d.Range, planned); first.Len() > 0 {
			failures[i] = engine.WithoutTargetAdvice(d).WithFix("apply what it needs first, with the same variables: %s", remedy.Apply(slices.Collect(first.All())...))
		}
	}
	return failures
}

// firstStage returns what decides the instances of the block at a place: those that change, if any do.
func firstStage(g *graph.Graph, place diag.Range, planned []target.Address) target.Set {
	var all []target.Address
	for _, block := range blocksAt(g, place, target.Resource, target.Data, target.Ephemeral, target.Module, target.Import) {
		all = slices.AppendSeq(all, closure.FirstStage(g, block).All())
	}
	changing := slices.DeleteFunc(slices.Clone(all), func(address target.Address) bool { return !slices.ContainsFunc(planned, address.Contains) })
	if len(changing) == 0 {
		return target.NewSet(all...)
	}
	return target.NewSet(changing...)
}

func blocksAt(g *graph.Graph, place diag.Range, kinds ...target.Kind) (blocks []target.Block) {
	for node := range g.Nodes(kinds...) {
		if at := node.Range; at.File == place.File && at.Line <= place.Line && place.Line <= at.EndLine {
			blocks = append(blocks, node.Block)
		}
	}
	return blocks
}

// InUsersFiles points the engine's diagnostics at the files that the copies in dirs were cut from.
func InUsersFiles(list diag.List, dirs map[string]string) diag.List {
	var pairs []string
	for copied, actual := range dirs {
		pairs = append(pairs, copied+"/", actual+"/")
	}
	replacer := strings.NewReplacer(pairs...)
	list = slices.Clone(list)
	for i, d := range list {
		if d.Range.File != "" {
			list[i].Range.File = path.Clean(replacer.Replace(filepath.ToSlash(d.Range.File)))
		}
		list[i].Detail = replacer.Replace(d.Detail)
	}
	return list
}
