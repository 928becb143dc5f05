package instances

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// computing lists the data sources that only compute from their arguments, each with those that name a file to read.
// They are spared being read in every plan.
var computing = map[string][]string{
	"aws_iam_policy_document": nil, "google_iam_policy": nil, "cloudinit_config": nil, "null_data_source": nil, "tls_public_key": nil,
	"archive_file": {"source_dir", "source_file"}, "local_file": {"filename"}, "local_sensitive_file": {"filename"},
}

// pathsOpenedBy returns what a data source reads, and reports whether its result follows from those files and its inputs.
func (v *Values) pathsOpenedBy(at site) (paths []string, areAll bool) {
	typ, _, _ := strings.Cut(at.block.Name(), ".")
	opening, isListed := computing[typ]
	if len(opening) == 0 {
		return nil, isListed
	}
	for _, argument := range v.evaluate(at).Arguments {
		if !slices.Contains(opening, argument.Name) {
			continue
		}
		name, isKnown := argument.Value.Known()
		if !isKnown || !name.IsNull() && name.Type() != cty.String {
			return nil, false
		}
		if !name.IsNull() {
			paths = append(paths, name.AsString())
		}
	}
	return paths, !slices.ContainsFunc(paths, func(name string) bool { return !v.files.at(name).isPlain })
}

func (v *Values) isSpared(at site) bool {
	_, areAll := v.pathsOpenedBy(at)
	return areAll && v.inputsAt(at).gaps == 0
}

// filesOpenedBy hashes what git keeps of the files that a data source reads, and their modes, which go into an archive.
func (v *Values) filesOpenedBy(at site) (contents, modes eval.Sum) {
	paths, _ := v.pathsOpenedBy(at)
	for _, name := range paths {
		found := v.files.at(name)
		contents, modes = hash{}.sums(contents, found.Sum).done(), hash{}.sums(modes, found.modes).done()
	}
	return contents, modes
}

// fileWrittenBy hashes an archive as it is now. If it is gone, or was made from other files, the engine must write it again.
func (v *Values) fileWrittenBy(at site) eval.Sum {
	for _, argument := range v.evaluate(at).Arguments {
		if name, isText := argument.Value.Text(); argument.Name == "output_path" && isText {
			if located, reachable := v.source.Inputs.Locate(name); reachable {
				return contentOf(v.source.Inputs.FS, located)
			}
		}
	}
	return eval.Sum{}
}

// Requests returns the data sources that must be read, each with those that make the same request, and so have the same result.
// With all, it has every one by itself, the spared ones too.
func (m *Model) Requests(all bool) map[target.Address][]target.Address {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Where a provider has for_each, as in OpenTofu, one block stands for several configurations.
	mayCompare := !all
	for node := range m.tree.Graph.Nodes(target.Provider) {
		declared := m.tree.Declared(node.Block)
		mayCompare = mayCompare && (declared == nil || !isRepeated(declared))
	}
	requests, first := map[target.Address][]target.Address{}, map[eval.Sum]target.Address{}
	for node := range m.tree.Graph.Nodes(target.Data) {
		for _, at := range m.subjectsOf(node.Block) {
			if !all && m.isSpared(at) {
				continue
			}
			request, isComparable := m.requestAt(at)
			if earlier, isRepeat := first[request]; isRepeat && isComparable && mayCompare {
				requests[earlier] = append(requests[earlier], at.address())
				continue
			}
			requests[at.address()] = nil
			if isComparable {
				first[request] = at.address()
			}
		}
	}
	return requests
}

// requestAt hashes what a data source asks, and of which provider. What it only waits for is found as a dependent.
func (m *Model) requestAt(at site) (request eval.Sum, isComparable bool) {
	typ, _, _ := strings.Cut(at.block.Name(), ".")
	instance := m.evaluate(at)
	instance.Arguments = slices.DeleteFunc(instance.Arguments, func(a eval.Argument) bool { return a.Name == eval.ModuleCall })
	in := inputsOfInstance(at, instance).and(m.servicesOf(at.block))
	return hash{}.texts(typ).sums(in.sum).done(), in.doubt == "" && !at.isOpen()
}
