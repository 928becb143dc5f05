package compare

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// meaning hashes what a tree's blocks say, with the values and files that feed them.
type meaning struct {
	*config.Tree
	values   map[string]*summary.Part // root variables, from variable files
	locked   map[string]string        // provider versions
	files    eval.Memo[string, summary.Digest]
	varFiles map[string]bool
	top      string // the directory that a comparison covers
}

func lockedVersions(t *config.Tree) (map[string]string, error) {
	_, entries, err := t.Source.LockEntries()
	locked := map[string]string{}
	for _, entry := range entries {
		locked[entry.Source] += entry.Version + " "
	}
	return locked, err
}

func meaningOf(t *config.Tree) (*meaning, error) {
	locked, err := lockedVersions(t)
	if err != nil {
		return nil, err
	}
	m := &meaning{Tree: t, values: map[string]*summary.Part{}, varFiles: map[string]bool{}, locked: locked}
	for _, name := range append(t.AutoVarFiles(), t.Options.VarFiles...) {
		if !t.Source.Exists(name) {
			continue
		}
		if err := m.readValues(name); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *meaning) readValues(name string) error {
	m.varFiles[m.Source.Resolve(name)] = true
	src, err := m.Source.Read(name)
	if err != nil {
		return err
	}
	values, err := syntax.ParseValues(&syntax.File{Name: name, Src: src})
	if err != nil {
		return err
	}
	for variable, attribute := range values {
		m.values[variable] = summary.OfExpression("value", attribute.Expr)
	}
	return nil
}

// parts visits all that defines a node, with the value that a variable file gives it.
func (m *meaning) parts(b target.Block, visit func(*config.Call, *summary.Part)) {
	m.VisitParts(b, visit)
	isRootVariable := b.Kind() == target.Variable && b.Module().IsRoot()
	if value := m.values[b.Name()]; value != nil && isRootVariable && !m.IsEphemeral(b.Name()) { // that may be renewed
		visit(m.Root, value)
	}
}

func (m *meaning) of(node graph.Node) summary.Digest {
	var parts []*summary.Part
	m.parts(node.Block, func(_ *config.Call, p *summary.Part) { parts = append(parts, p) })
	// The order of arguments means nothing, but that of repeated blocks does.
	slices.SortStableFunc(parts, func(a, b *summary.Part) int { return strings.Compare(a.Name, b.Name) })
	d := summary.EmptyDigest.Add(node.Provider)
	for _, p := range parts {
		d = d.Mix(p.Digest)
	}
	var dependencies summary.Digest
	for e := range m.Graph.Dependencies(node.Block) {
		dependencies += summary.EmptyDigest.Add(e.To.String()).Mix(0)
	}
	switch node.Block.Kind() {
	case target.Provider:
		d = d.Add(m.locked[node.Provider])
	case target.Module:
		record := m.Calls[node.Block.Module()].Children[node.Block.Name()].Record
		d = d.Add(record.Dir).Add(record.Version)
	}
	return d.Mix(dependencies)
}
