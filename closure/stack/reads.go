package stack

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/uses"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// stateRead is one place at which a root reads another state, before it is known whose that is.
type stateRead struct {
	kind LinkKind
	name string // for people
	at   diag.Range
	// Either states or dirs holds patterns for what is read.
	states []stateid.ID
	dirs   []string
	// Or else handed holds the strings given to something that we cannot see, which reads a state only if they locate one.
	handed []string

	// In readers, the zero block stands for all.
	readers []uses.Reader
}

// namesState fits a module that reads other states for its caller, by its source or by an argument.
var namesState = regexp.MustCompile(`(?i)remote.?state|state.?key`)

// sharesState fits the arguments of a workspace that say who may read its state.
var sharesState = regexp.MustCompile(`^(global_remote_state|remote_state_consumer)`)

// readsObject fits the data sources that fetch a file from a bucket.
var readsObject = regexp.MustCompile(`_(s3|bucket)_object|_storage_blob`)

// stateReads evaluates the data sources that read another state.
func (e *evaluation) stateReads() (reads []stateRead) {
	for node := range e.Tree.Graph.Nodes(target.Data) {
		typ, _, _ := strings.Cut(node.Block.Name(), ".")
		if kind := LinkKind(typ); kind == RemoteState || kind == TFEOutputs {
			reads = append(reads, e.readsOf(node, kind)...)
		} else if readsObject.MatchString(typ) {
			reads = append(reads, e.handedRead(node))
		}
	}
	for node := range e.Tree.Graph.Nodes(target.Module) {
		isAboutState := func(p summary.Part) bool {
			return namesState.MatchString(p.Name+" "+p.Text) && !sharesState.MatchString(p.Name)
		}
		if node.Opaque && slices.ContainsFunc(e.Tree.Declared(node.Block).Parts, isAboutState) {
			reads = append(reads, e.unknownRead(node, RemoteState, []uses.Reader{{Block: node.Block}}))
		} else if node.Opaque {
			reads = append(reads, e.handedRead(node))
		}
	}
	return reads
}

func (e *evaluation) handedRead(node graph.Node) stateRead {
	b := node.Block
	read := stateRead{kind: RemoteState, at: e.root.view.locate(node.Range), readers: []uses.Reader{{Block: b}}}
	scopes, _ := e.scopesOf(e.Tree.Calls[b.Module()], maxInstances)
	for block, key := range e.instancesIn(scopes, b.Kind(), b.Name(), maxInstances) {
		for _, argument := range block.Instance(key).Arguments {
			if !isAboutTheCall(node, argument.Name) {
				mentions, _ := argument.Value.Mentions(argument.Name)
				read.handed = append(read.handed, mentions...)
			}
		}
	}
	return read
}

func (e *evaluation) unknownRead(node graph.Node, kind LinkKind, readers []uses.Reader) stateRead {
	return stateRead{kind: kind, name: node.Block.String(), at: e.root.view.locate(node.Range), states: []stateid.ID{anyState()}, readers: readers}
}

func (e *evaluation) readsOf(node graph.Node, kind LinkKind) (reads []stateRead) {
	readers := e.Readers(node)
	unknown := e.unknownRead(node, kind, readers)
	scopes, ok := e.scopesOf(e.Tree.Calls[node.Block.Module()], maxInstances)
	if !ok {
		return []stateRead{unknown}
	}
	for block, key := range e.instancesIn(scopes, target.Data, node.Block.Name(), maxInstances) {
		read := unknown
		read.states = backendRead(kind, block.Instance(key)).states(e.root.dir)
		if name, isNamed := key.AsString(); isNamed {
			read.readers = keep(readers, func(r uses.Reader) bool { return r.Key == "" || r.Key == name })
		}
		reads = append(reads, read)
	}
	return reads
}

// backendRead returns the backend that an instance of a data source reads from.
func backendRead(kind LinkKind, instance eval.Instance) backend {
	arguments := map[string]*eval.Value{}
	for _, argument := range instance.Arguments {
		arguments[argument.Name] = argument.Value
	}
	patterns := func(name string, fallback ...string) []string {
		if value := arguments[name]; value != nil && len(value.Patterns()) > 0 {
			return value.Patterns()
		}
		return fallback
	}
	if kind == TFEOutputs {
		return backend{types: []string{"remote"}, workspaces: []string{stateid.DefaultWorkspace}, settings: map[string][]string{
			"hostname": {pattern.Any}, "organization": patterns("organization", pattern.Any), "workspaces.name": patterns("workspace", pattern.Any),
		}}
	}
	b := backend{types: patterns("backend", pattern.Any), settings: map[string][]string{}}
	for _, workspace := range patterns("workspace", stateid.DefaultWorkspace) {
		if pattern.Overlap(workspace, stateid.DefaultWorkspace) {
			b.workspaces = append(b.workspaces, stateid.DefaultWorkspace)
		}
		b.workspaces = append(b.workspaces, strings.ReplaceAll(workspace, pattern.Any, pattern.Segment))
	}
	isComplete := arguments["config"] == nil || b.set("", arguments["config"])
	if !isComplete && b.settings["path"] == nil { // unlike other backends, the local one has a default
		b.settings["path"] = []string{pattern.Any}
	}
	return b
}

// terragruntReads follows the outputs of dependencies to the variables that they set.
func (r *root) terragruntReads() (reads []stateRead) {
	if r.unit == nil {
		return nil
	}
	index := map[string]int{}
	add := func(dependency terragrunt.Dependency, readers ...uses.Reader) {
		key := strings.Join(dependency.Dirs, "\n")
		if _, found := index[key]; !found {
			index[key] = len(reads)
			reads = append(reads, stateRead{kind: Terragrunt, name: "a dependency", at: dependency.At, dirs: dependency.Dirs})
		}
		reads[index[key]].readers = append(reads[index[key]].readers, readers...)
	}
	for _, dependency := range r.unit.Dependencies {
		add(dependency)
	}
	for _, name := range slices.Sorted(maps.Keys(r.unit.Settings)) {
		for _, output := range r.unit.Settings[name].Outputs {
			add(output.Dependency, uses.Reader{Output: output.Name})
		}
	}
	handed := stateRead{kind: RemoteState, readers: []uses.Reader{{}}}
	for _, name := range slices.Sorted(maps.Keys(r.unit.Inputs)) {
		handed.handed = append(handed.handed, r.unit.Inputs[name].Mentions...)
		for _, output := range r.unit.Inputs[name].Outputs {
			if r.isOpaque() {
				add(output.Dependency, uses.Reader{Output: output.Name})
				continue
			}
			for _, variable := range variablesSetBy(r.graph, name) {
				add(output.Dependency, uses.Reader{Block: variable, Output: output.Name})
			}
		}
	}
	if r.isRemote() {
		reads = append(reads, handed)
	}
	return reads
}

// variablesSetBy returns the root variables that an input may set. The engines ignore one that is not declared.
func variablesSetBy(g *graph.Graph, input string) (variables []target.Block) {
	if input != terragrunt.OtherInputs {
		if node, isDeclared := g.Node(target.NewBlock(target.Address{}, target.Variable, input)); isDeclared {
			variables = append(variables, node.Block)
		}
		return variables
	}
	for node := range g.Nodes(target.Variable) {
		if node.Block.Module().IsRoot() {
			variables = append(variables, node.Block)
		}
	}
	return variables
}
