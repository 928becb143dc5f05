package graph

import (
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/target"
)

// Path is a chain of edges, each starting where the one before it ends.
type Path []Edge

// String returns the blocks in order, each with the place where it refers to the next.
func (p Path) String() string {
	var b strings.Builder
	for i, e := range p {
		b.WriteString(e.From.String())
		if !e.Range.IsZero() {
			b.WriteString(" (" + e.Range.String() + ")")
		} else if e.Kind == State {
			b.WriteString(" (recorded in the state)")
		}
		if b.WriteString(" -> "); i == len(p)-1 {
			b.WriteString(e.To.String())
		}
	}
	return b.String()
}

// Upstream yields one edge to each block that the given blocks depend on,
// directly or not, nearest first. The edges form shortest paths.
func (g *Graph) Upstream(blocks ...target.Block) iter.Seq[Edge] { return g.reach(blocks, false) }

// Downstream yields one edge from each block that depends on the given
// blocks, directly or not, nearest first. The edges form shortest paths.
func (g *Graph) Downstream(blocks ...target.Block) iter.Seq[Edge] { return g.reach(blocks, true) }

func (g *Graph) reach(blocks []target.Block, backwards bool) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		var starts []id
		for _, block := range blocks {
			if node, ok := g.idOf(block); ok {
				starts = append(starts, node)
			}
		}
		for _, l := range g.search(starts, backwards, nil) {
			if !yield(g.edge(l)) {
				return
			}
		}
	}
}

// search yields each newly reached node with its link, breadth first. It keeps
// its marks in a map, so that its cost follows what it reaches.
func (g *Graph) search(starts []id, backwards bool, follow func(link) bool) iter.Seq2[id, id] {
	return func(yield func(node, via id) bool) {
		seen := make(map[id]bool, len(starts))
		for _, node := range starts {
			seen[node] = true
		}
		for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
			links := g.out[queue[0]]
			if backwards {
				links = g.in[queue[0]]
			}
			for _, l := range links {
				next := g.links[l].to
				if backwards {
					next = g.links[l].from
				}
				if seen[next] || follow != nil && !follow(g.links[l]) {
					continue
				}
				seen[next] = true
				queue = append(queue, next)
				if !yield(next, l) {
					return
				}
			}
		}
	}
}

// ShortestPath returns a shortest chain by which from depends on to, and
// whether there is one.
func (g *Graph) ShortestPath(from, to target.Block) (Path, bool) {
	start, hasStart := g.idOf(from)
	end, hasEnd := g.idOf(to)
	if !hasStart || !hasEnd {
		return nil, false
	}
	path := g.path(start, end, nil)
	return path, start == end || len(path) > 0
}

func (g *Graph) path(start, end id, follow func(link) bool) Path {
	via := map[id]id{}
	for node, l := range g.search([]id{start}, false, follow) {
		if via[node] = l; node != end {
			continue
		}
		var path Path
		for ; node != start; node = g.links[via[node]].from {
			path = append(path, g.edge(via[node]))
		}
		slices.Reverse(path)
		return path
	}
	return nil
}
