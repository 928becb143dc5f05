package instances

import (
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// sameThroughout reports whether a block is sure to have the same instances and arguments in one
// module instance of both trees. It spares evaluating them in the many that an edit does not reach.
func (c *comparison) sameThroughout(block target.Block, was, now *eval.Block) bool {
	same, judged := c.same[now]
	if !judged {
		same = !c.origins.changed[block] && c.sameInputs(block, was.Scope(), now.Scope())
		c.same[now] = same
	}
	return same
}

func (c *comparison) sameInputs(block target.Block, was, now *eval.Scope) bool {
	if block.Module().IsRoot() || !c.equal(was.Setting(), now.Setting()) {
		return false
	}
	for e := range c.tree.Graph.Dependencies(block) {
		kind, name := e.To.Kind(), e.To.Name()
		var before, after *eval.Result
		switch {
		case isService(e.To), e.To == block.Module().Block():
			continue
		case e.To.Module() != block.Module():
			return false
		case kind == target.Variable || kind == target.Local:
			before, after = was.Named(kind, name), now.Named(kind, name)
		case kind.IsResource() && was.Block(kind, name) != nil && !c.origins.changed[e.To]:
			// Of another resource, the evaluator knows only the keys.
			before, after = was.Block(kind, name).Expansion(), now.Block(kind, name).Expansion()
		}
		if before == nil || !c.equal(before.Value, after.Value) {
			return false
		}
	}
	return true
}

// equal compares a value of the older tree with one of the newer.
func (c *comparison) equal(before, after *eval.Value) bool {
	now := c.root.Digest(after)
	return now.Doubt == "" && now.Sum == c.older.Digest(before).Sum
}
