package plan

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// walk returns the changing blocks that start reaches, nearest first. It goes
// along the edges that follow accepts, and ends at each changing block.
func (r *references) walk(start target.Block, follow func(graph.Edge) bool) (found []source) {
	via := map[target.Block]graph.Edge{start: {}}
	for queue := []target.Block{start}; len(queue) > 0; queue = queue[1:] {
		for e := range r.plan.graph.Dependencies(queue[0]) {
			if _, seen := via[e.To]; seen || !follow(e) {
				continue
			}
			if via[e.To] = e; r.changing[e.To] == nil {
				queue = append(queue, e.To)
				continue
			}
			s := source{block: e.To}
			for at := e.To; at != start; at = via[at].From {
				s.edges = append(s.edges, via[at])
				s.weak = s.weak || via[at].Argument == "for_each"
				s.guessed = s.guessed || via[at].Kind == graph.State
			}
			slices.Reverse(s.edges)
			s.reference = strings.TrimPrefix(s.edges[0].To.String(), start.Module().String()+".")
			found = append(found, s)
		}
	}
	return found
}

// walkValues follows one argument's value through locals, variables and outputs.
func (r *references) walkValues(block target.Block, argument string) []source {
	return r.walk(block, func(e graph.Edge) bool {
		switch from := e.From.Kind(); {
		case e.From == block:
			return e.Kind == graph.State || e.Kind == graph.Reference && (e.Argument == argument || e.Argument == "for_each")
		case from == target.Resource || from == target.Data: // unchanged, so it passes nothing on
			return false
		case from == target.ModuleContents:
			return e.To.Kind() == target.Output
		case from == target.Module:
			return e.Kind == graph.Reference && e.Argument == "for_each"
		case e.Kind == graph.Module: // a variable may be given the call's each.value
			return from == target.Variable
		}
		return e.Kind == graph.Reference && !inCondition(e)
	})
}

// inCondition reports whether the reference only checks a value, and gives none.
func inCondition(e graph.Edge) bool {
	return strings.HasSuffix(e.Argument, "precondition") || strings.HasSuffix(e.Argument, "postcondition") || e.Argument == "validation"
}
