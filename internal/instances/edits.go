package instances

// An instance has changed if the digest of its inputs differs between two trees. After an edit of
//
//	locals { sizes = { a = 1, b = 2 } }    # b was 1
//
// the text shows that the local value differs, and the graph that db and dns depend on it. Only those are evaluated,
// in both trees. db["b"] has size = each.value, and so another digest. dns["b"] has the same one, since a reference
// stands for whatever db["b"] turns out to be; it is selected later, as a dependent.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// Edits lists what has other inputs than in an earlier tree. What only reads that is not listed.
type Edits struct {
	// Instances holds those that are new, gone or different.
	Instances []Edit
	// Blocks holds the root outputs and the services that differ.
	Blocks []target.Block
	// Compared holds blocks that a caller may list as changed, and that these edits account for.
	Compared []target.Block

	conditions map[step]bool // the variables and outputs whose conditions differ
}

// Edit is an instance that differs, or a selector where keys are not known.
type Edit struct {
	Address target.Address
	// Detail says what differs, and where. It holds no value.
	Detail string
}

// Since returns the values of a tree, with the edits since the tree that it was compared with.
// The state may be nil. With it, fewer instances count as edited for a path that is not known.
func Since(tree *config.Tree, difference compare.Difference, given values.Given, st State) *Values {
	if difference.Earlier == nil {
		return Of(tree, given)
	}
	newer, older := values.Of(tree, given), values.Of(difference.Earlier, given)
	newer.Inputs.Edits = difference.Files(&newer.Inputs, &older.Inputs)
	older.Inputs.FS = difference.EarlierFiles(false)
	newer.Inputs.ProviderVersions = strings.Join(difference.Upgraded, " ")

	v := newValues(tree, newer)
	c := &comparison{Values: v, difference: difference, olderSource: older, older: older.Root(), same: map[*eval.Block]bool{}}
	c.edits = &Edits{conditions: map[step]bool{}}
	c.origins = newOrigins(v, difference, c.older)
	if st != nil {
		withIgnored := *older
		withIgnored.Inputs.FS = difference.EarlierFiles(true)
		c.recheck = newRecheck(withIgnored, *newer, st)
	}
	blocks := slices.Concat(difference.Changed, difference.Computed)
	for e := range tree.Graph.Downstream(slices.Clone(blocks)...) {
		blocks = append(blocks, e.From)
	}
	slices.SortFunc(blocks, target.Block.Compare)
	for _, block := range slices.Compact(blocks) {
		c.compare(block)
	}
	v.edits = c.edits
	return v
}

type comparison struct {
	*Values
	difference  compare.Difference
	olderSource *values.Source
	older       *eval.Scope
	origins     *origins
	recheck     *recheck
	edits       *Edits
	same        map[*eval.Block]bool
}

func (c *comparison) compare(block target.Block) {
	if block.Kind() == target.Variable || block.Kind() == target.Output {
		c.compareConditions(block)
	}
	node, _ := c.tree.Graph.Node(block)
	switch {
	case node.InCheck:
	case block.Kind().IsResource():
		c.edits.Instances = append(c.edits.Instances, c.differing(block)...)
	case isService(block):
		upgraded := slices.Contains(c.difference.Upgraded, node.Provider)
		if upgraded || c.isRewired(block) || len(c.differing(block)) > 0 {
			c.edits.Blocks = append(c.edits.Blocks, block)
		}
	case block.Kind() == target.Output && block.Module().IsRoot():
		if c.outputDiffers(block.Name()) {
			c.edits.Blocks = append(c.edits.Blocks, block)
		}
	}
}

func (c *comparison) outputDiffers(name string) bool {
	was := c.older.Named(target.Output, name)
	return was == nil || !c.equal(was.Value, c.root.Named(target.Output, name).Value)
}

// isRewired reports whether a block is new, or has other providers, imports or actions than it had.
func (c *comparison) isRewired(block target.Block) bool {
	wiring := func(tree *config.Tree) []string {
		node, declared := tree.Graph.Node(block)
		names := []string{fmt.Sprint(declared), node.Provider}
		for e := range tree.Graph.Dependencies(block) {
			// An import concerns only an instance that the state lacks, and that is selected anyway.
			if isService(e.To) && e.To.Kind() != target.Import {
				names = append(names, e.To.String())
			}
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	return !slices.Equal(wiring(c.tree), wiring(c.difference.Earlier))
}

// identity tells the places of a block apart across the two trees.
type identity struct {
	module target.Address
	key    target.Key
}

func (c *comparison) differing(block target.Block) []Edit {
	before := surveyOf(c.older, block.Module(), block, target.Key{}).places
	unmatched := make(map[identity]place, len(before))
	for _, p := range before {
		unmatched[identity{p.block.Scope().Address(), p.key}] = p
	}
	rewired := c.isRewired(block)
	var edits []Edit
	for _, p := range surveyOf(c.root, block.Module(), block, target.Key{}).places {
		id := identity{p.block.Scope().Address(), p.key}
		was, existed := unmatched[id]
		delete(unmatched, id)
		var detail string
		switch {
		case !existed:
			detail = "it is new" + c.origins.of(block, p.address())
		case rewired:
			detail = "it has another provider or other actions"
		case !c.sameThroughout(block, was.block, p.block):
			detail = c.differenceOf(block, was, p)
		}
		if detail != "" {
			edits = append(edits, Edit{p.address(), detail})
		}
	}
	for _, p := range before {
		if _, gone := unmatched[identity{p.block.Scope().Address(), p.key}]; gone {
			edits = append(edits, Edit{p.address(), "it is gone" + c.origins.of(block, p.address())})
		}
	}
	return edits
}

// differenceOf returns "" for an instance with the same inputs. If their digest differs, or
// is in doubt, it goes through the arguments, to settle the doubt or to name the first that differs.
func (c *comparison) differenceOf(block target.Block, was, now place) string {
	earlier, newer := was.block.Instance(was.key), c.evaluate(now)
	if inputs := c.root.Inputs(newer); inputs.Doubt == "" && inputs.Sum == c.older.Inputs(earlier).Sum {
		return ""
	}
	older := earlier.Arguments
	for i, argument := range newer.Arguments {
		name := func() string { return fmt.Sprintf("%s (%s)", argument.Name, where(argument.At)) }
		if i >= len(older) || older[i].Name != argument.Name {
			return "it has other arguments, from " + name() + " on"
		}
		before, after := c.older.Digest(older[i].Value), c.root.Digest(argument.Value)
		switch {
		case before.Sum != after.Sum && (before.Secret || after.Secret):
			return name() + " differs, and is made from a sensitive value"
		case before.Sum != after.Sum && len(newer.Files) > 0:
			return name() + " differs, and the block reads " + strings.Join(newer.Files, ", ") + c.origins.of(block, now.address())
		case before.Sum != after.Sum:
			return name() + " differs" + c.origins.of(block, now.address())
		case after.Doubt == "" || namesOutputFile(block, argument):
		default:
			doubt := c.recheck.doubtAbout(block, now, i, after.Doubt)
			if doubt != "" && after.Secret { // the recheck knows sensitive values
				doubt = after.Doubt
			}
			if doubt != "" {
				return name() + " depends on " + doubt
			}
		}
	}
	if len(older) > len(newer.Arguments) {
		return "it has lost " + older[len(newer.Arguments)].Name
	}
	return ""
}

// namesOutputFile reports whether an argument is the path of a file that the provider writes, and does not read.
func namesOutputFile(block target.Block, argument eval.Argument) bool {
	_, known := argument.Value.Known()
	isLocalFile := block.Kind() == target.Resource && strings.HasPrefix(block.Name(), "local_")
	return known && (argument.Name == "output_path" || isLocalFile && argument.Name == "filename")
}
