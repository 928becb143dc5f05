package instances

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// Used is what the configuration gives a plan. It is the same in any clone, so it leaves out
// ephemeral variables, which are renewed, and the files that only providers open.
type Used struct {
	Values eval.Sum
	// Files hashes the whole of each file and directory that those values are taken from.
	Files eval.Sum
}

// UsedBy returns what a plan of some instances uses, whose slice has these other blocks too.
func UsedBy(tree *config.Tree, given values.Given, planned, excluded target.Set, others []target.Block) Used {
	source := values.Of(tree, given)
	for _, name := range tree.Root.Module.Names(target.Variable) {
		if tree.IsEphemeral(name) {
			source.Forget(name)
		}
	}
	files := notingFS{source.Inputs.FS, map[string]bool{}}
	source.Inputs.FS = files
	v := bareValues(tree, given, source) // the lock file is compared apart, and not by its text

	var h hash
	for selector := range planned.All() {
		for _, address := range v.declaredIn(selector) {
			for _, at := range surveyAt(v.root, address).sites {
				if !excluded.Contains(at.address()) {
					h = h.texts(at.address().String()).sums(v.inputsAt(at).sum)
				}
			}
		}
	}
	for _, block := range slices.SortedFunc(slices.Values(others), target.Block.Compare) {
		switch kind := block.Kind(); {
		case tree.Declared(block) == nil:
		case isRootOutput(block):
			h = h.texts(block.String()).sums(v.inputsAt(site{block: block, scope: v.root}).sum)
		case kind == target.Ephemeral, kind == target.Import, kind == target.Provider:
			h = h.sums(v.inputsOfService(block).sum)
		case kind == target.Moved, kind == target.Removed:
			h = h.texts(block.String()).sums(v.textOf(block).own)
		}
	}
	return Used{Values: h.done(), Files: files.sum()}
}

// notingFS notes the names that are opened.
type notingFS struct {
	fs     fs.FS
	opened map[string]bool
}

func (n notingFS) Open(name string) (fs.File, error) {
	n.opened[name] = true
	return n.fs.Open(name)
}

// sum leaves out the names, which depend on where the clone is.
func (n notingFS) sum() eval.Sum {
	var h hash
	for _, name := range slices.Sorted(maps.Keys(n.opened)) {
		entries, _ := fs.ReadDir(n.fs, name) // a file has none
		for _, entry := range entries {
			h = h.texts(entry.Name())
		}
		h = h.sums(contentOf(n.fs, name))
	}
	return h.done()
}
