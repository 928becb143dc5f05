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
// Where it has none, the declarations and the files that it reads count too, and so does its provider, which is still configured.

// text hashes a declaration: alone, and with all that it reads.
type text struct {
	own, whole eval.Sum
	// readsFiles says that the whole may call a file function.
	readsFiles bool
}

// textOf needs what the block depends on to have been asked for before it.
func (v *Values) textOf(block target.Block) text {
	if known, hashed := v.digests.ofTexts[block]; hashed {
		return known
	}
	node, _ := v.tree.Graph.Node(block)
	lines, readsFiles := []string{v.digests.locked[node.Provider]}, false
	v.tree.VisitParts(block, func(_ *config.Call, part *summary.Part) {
		lines = append(lines, fmt.Sprint(part.Name, " ", part.Digest))
		readsFiles = readsFiles || slices.ContainsFunc(part.Reads, mayCallFileFunction)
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
		if other := v.digests.ofTexts[e.To]; !e.To.Kind().IsResource() {
			read, readsFiles = append(read, string(other.whole[:])), readsFiles || other.readsFiles
		}
	}
	slices.Sort(lines)
	slices.Sort(read)
	own := hash{}.texts(lines...).done()
	return v.digests.ofTexts.Set(block, text{own, hash{}.sums(own).texts(read...).done(), readsFiles})
}

func mayCallFileFunction(read summary.Read) bool {
	return read.Kind != summary.NamesPath && read.Kind != summary.HandsOver && read.Kind != summary.ReadsClock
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
	switch declared := v.tree.Declared(block); {
	case hasSites(block):
		return in.and(v.filesValidatedIn(block)).and(v.servicesOf(block))
	case block.Kind() == target.Provider && declared != nil && isRepeated(declared): // even one that nothing uses is expanded
		return in.and(v.inputsOfService(block))
	case block.Kind() != target.Import:
		return in
	}
	// The engines insist that what it imports to is declared.
	node, _ := v.tree.Graph.Node(block)
	keys := hash{}
	for _, at := range surveyAt(v.root, node.To.In(block.Module())).sites {
		keys = keys.texts(at.instance().String())
	}
	return in.and(inputs{sum: keys.done()}).and(v.inputsOfService(block))
}

// filesValidatedIn stands for the files that the engine reads when it validates a block, with all keys and resources unknown.
func (v *Values) filesValidatedIn(block target.Block) inputs {
	if !v.textOf(block).readsFiles {
		return inputs{}
	}
	at := site{block: block, scope: anyInstanceOf(v.root, block.Module())}
	if at.scope == nil || !isNamedValue(block) && !isRepeated(v.tree.Declared(block)) && at.inScope().Lacks(at.key) {
		return inputs{gaps: eval.Unbounded} // the evaluator does not look into what is not enabled
	}
	in := v.inputsAt(at)
	return inputs{sum: in.sum, gaps: in.gaps & eval.Unbounded}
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

// subjectsOf returns the instances of a block that are subjects.
func (v *Values) subjectsOf(block target.Block) (sites []site) {
	if v.isSubject(block) && hasSites(block) {
		sites = surveyOf(v.root, block.Module(), block).sites
	}
	v.digests.hasInstances.Set(block, len(sites) > 0)
	return sites
}

func hasSites(block target.Block) bool { return isStored(block) || isEvaluated(block) }

func (v *Values) isSubject(block target.Block) bool {
	declared := v.tree.Declared(block)
	return declared != nil && !declared.InCheck && block.Kind() != target.ModuleContents
}
