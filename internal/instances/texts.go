package instances

import (
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// The engine validates a declaration even where nothing is made of it. With
//
//	resource "aws_instance" "spare" {
//	  count         = 0
//	  no_such_thing = var.size
//	}
//
// no instance has new inputs, yet the full plan fails. So each declaration is a subject of its own, and
// the engine loads it once. Where it has instances, their inputs show what an edit elsewhere does to it.
// Where it has none, the declarations that it reads count too.

// text hashes a declaration: alone, and with all that it reads.
type text struct{ own, whole eval.Sum }

// textOf needs what the block depends on to have been asked for before it.
func (v *Values) textOf(block target.Block) text {
	if known, hashed := v.digests.ofTexts[block]; hashed {
		return known
	}
	node, _ := v.tree.Graph.Node(block)
	lines := []string{v.digests.locked[node.Provider]}
	v.tree.VisitParts(block, func(_ *config.Call, part *summary.Part) {
		lines = append(lines, fmt.Sprint(part.Name, " ", part.Digest))
	})
	if block.Kind() == target.Module {
		call := v.tree.Calls[block.Module()].Children[block.Name()]
		for _, part := range call.Block.Parts { // an argument for no variable belongs to no other block
			lines = append(lines, fmt.Sprint(part.Name, " ", call.Module.Lookup(target.Variable, part.Name) != nil))
		}
		lines = append(lines, settingsOf(call.Module)...)
	}
	var read []string
	for e := range v.tree.Graph.Dependencies(block) {
		above, _ := v.tree.Graph.Node(e.To)
		lines = append(lines, fmt.Sprint(e.To, " ", above.Repetition, " ", v.digests.locked[above.Provider]))
		if whole := v.digests.ofTexts[e.To].whole; !e.To.Kind().IsResource() {
			read = append(read, string(whole[:]))
		}
	}
	slices.Sort(lines)
	slices.Sort(read)
	own := hash{}.texts(lines...).done()
	v.digests.ofTexts[block] = text{own, hash{}.sums(own).texts(read...).done()}
	return v.digests.ofTexts[block]
}

func settingsOf(module *config.Module) (texts []string) {
	for _, settings := range module.Settings {
		texts = append(texts, string(settings.File.Src[settings.Top.Start:settings.Top.End]))
	}
	return texts
}

// inputsOfText is for a block that has instances or, if not, none in any instance of its module.
func (v *Values) inputsOfText(block target.Block, hasInstances bool) inputs {
	if hasInstances {
		return inputs{sum: v.textOf(block).own}
	}
	in := inputs{sum: v.textOf(block).whole}
	if block.Kind() != target.Import {
		return in
	}
	// The engines insist that what it imports to is declared.
	node, _ := v.tree.Graph.Node(block)
	keys := hash{}
	for _, p := range surveyAt(v.root, node.To.In(block.Module())).places {
		keys = keys.texts(p.address().String())
	}
	return in.and(inputs{sum: keys.done()}).and(v.inputsOfService(block))
}

// inputsOfRoot covers what every slice has: the root module's settings and variables, and what it is given.
func (v *Values) inputsOfRoot() inputs {
	h := hash{}.texts(settingsOf(v.tree.Root.Module)...).texts(fmt.Sprint(v.digests.locked))
	for _, name := range v.tree.Root.Module.Names(target.Variable) {
		value, isSet := v.given.Environment[name]
		h = h.texts(name, fmt.Sprint(isSet), value).sums(v.textOf(target.NewBlock(target.Address{}, target.Variable, name)).own)
	}
	files := v.tree.AutoVarFiles()
	for _, given := range v.given.Vars {
		if h = h.texts(given.Name, given.Value); given.File != "" {
			files = append(files, given.File)
		}
	}
	for _, name := range files {
		h = h.sums(contentOf(v.source.Inputs.FS, v.tree.Source.Resolve(name)))
	}
	return inputs{sum: h.done()}
}

// inOrder returns the blocks of the configuration, each after what it depends on.
func (v *Values) inOrder() []target.Block {
	if v.digests.order == nil {
		for node := range v.tree.Graph.Nodes() {
			v.digests.order = append(v.digests.order, node.Block)
		}
		v.digests.order = dependenciesFirst(v.tree.Graph, v.digests.order)
		for _, block := range v.digests.order {
			v.textOf(block)
		}
	}
	return v.digests.order
}

// subjectsOf returns the instances of a block that are subjects, and reports whether its declaration is one.
func (v *Values) subjectsOf(block target.Block) (sites []site, isDeclared bool) {
	if !v.isSubject(block) {
		return nil, false
	}
	if isStored(block) || isNamedValue(block) {
		sites = sitesOf(v.root, block.Module(), block, target.Key{})
	}
	v.digests.hasInstances[block] = len(sites) > 0
	return sites, true
}

func (v *Values) isSubject(block target.Block) bool {
	declared := v.tree.Declared(block)
	return declared != nil && !declared.InCheck && block.Kind() != target.ModuleContents
}
