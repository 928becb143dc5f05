package config

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// meaning hashes what a tree's blocks say, with the values and files that feed them.
type meaning struct {
	*Tree
	values   map[string]*part  // root variables, from variable files
	locked   map[string]string // provider versions
	files    map[string]digest
	varFiles map[string]bool
	top      string // the directory that a comparison covers
}

func (t *Tree) meaning() (*meaning, error) {
	m := &meaning{Tree: t, values: map[string]*part{}, varFiles: map[string]bool{}, locked: map[string]string{}, files: map[string]digest{}}
	_, entries, err := t.source.lockEntries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		m.locked[entry.source] += entry.version + " "
	}
	for _, name := range append(t.AutoVarFiles(), t.options.VarFiles...) {
		if !t.source.exists(name) {
			continue
		}
		if err := m.readValues(name); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// AutoVarFiles returns the variable files that the engines read unasked, the strongest last.
func (t *Tree) AutoVarFiles() []string {
	names := slices.DeleteFunc([]string{"terraform.tfvars", "terraform.tfvars.json"}, func(name string) bool { return !t.source.exists(name) })
	listing, _ := fs.ReadDir(t.source.fsys, t.source.dir) // a missing root has no variable files
	for _, entry := range listing {
		if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".auto.tfvars") {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (d directory) exists(name string) bool {
	_, err := fs.Stat(d.fsys, d.resolve(name))
	return err == nil
}

func (m *meaning) readValues(name string) (err error) {
	f := &file{name: name}
	m.varFiles[m.source.resolve(name)] = true
	if f.src, err = m.source.read(name); err != nil {
		return err
	}
	var body *hclsyntax.Body
	if f.isJSON() {
		root, err := parseJSON(f)
		if err != nil {
			return err
		}
		body = new(converter).block("locals", nil, root).Body
	} else if body, err = hclsafe.Parse(f.src, name); err != nil {
		return err
	}
	for variable, attribute := range body.Attributes {
		a := new(decl).newPart("value")
		a.expression(attribute.Expr)
		m.values[variable] = a.part
	}
	return nil
}

// parts returns all that defines a node, each part with the call that it is written in.
func (m *meaning) parts(b target.Block, visit func(*call, *part)) {
	in := m.calls[b.Module()]
	if declared := m.declared(b); declared != nil {
		for i := range declared.parts {
			p := &declared.parts[i]
			if b.Kind() != target.Module || !isCallArgument(p.name) && !strings.HasPrefix(p.name, "providers") {
				visit(in, p)
			}
		}
	}
	var passed *part
	if b.Kind() == target.Variable {
		passed = in.argument(b.Name())
	} else if b.Kind() == target.Provider && in.parent != nil {
		passed = in.block.part(passedProvider + b.Name())
	}
	if passed != nil {
		visit(in.parent, passed)
	} else if value := m.values[b.Name()]; value != nil && b.Kind() == target.Variable && in.parent == nil {
		visit(in, value)
	}
}

func (m *meaning) of(node graph.Node) digest {
	var parts []*part
	m.parts(node.Block, func(_ *call, p *part) { parts = append(parts, p) })
	// The order of arguments means nothing, but that of repeated blocks does.
	slices.SortStableFunc(parts, func(a, b *part) int { return strings.Compare(a.name, b.name) })
	d := emptyDigest.add(node.Provider)
	for _, p := range parts {
		d = d.mix(p.digest)
	}
	var dependencies digest
	for e := range m.Graph.Dependencies(node.Block) {
		dependencies += emptyDigest.add(e.To.String()).mix(0)
	}
	switch node.Block.Kind() {
	case target.Provider:
		d = d.add(m.locked[node.Provider])
	case target.Module:
		record := m.calls[node.Block.Module()].children[node.Block.Name()].record
		d = d.add(record.Dir).add(record.Version)
	}
	return d.mix(dependencies)
}

// from returns the path as seen from the root module.
func (r read) from(in *call) string {
	if r.inModule {
		return path.Join(in.record.Dir, r.path)
	}
	return path.Clean(r.path)
}

func (m *meaning) reads(b target.Block, visit func(kind readKind, name string)) {
	m.parts(b, func(in *call, p *part) {
		for _, r := range p.reads {
			if r.inModule && !in.local {
				continue // a downloaded module's files change with its version
			}
			visit(r.kind, r.from(in))
			if r.kind == readsTemplate && m.templateReadsFiles(r.from(in)) {
				visit(readsUnknown, "")
			}
		}
	})
}

func (m *meaning) templateReadsFiles(name string) bool {
	src, err := m.source.read(name)
	if err != nil {
		return false
	}
	expr, err := hclsafe.ParseTemplate(src, name, hcl.InitialPos)
	if err != nil {
		return false
	}
	a := new(decl).newPart("")
	a.expression(expr)
	return slices.ContainsFunc(a.part.reads, func(r read) bool { return r.kind != namesPath })
}

func (m *meaning) fileDigest(name string) digest {
	if d, ok := m.files[name]; ok {
		return d
	}
	var d digest
	if f, err := m.source.fsys.Open(name); err == nil {
		hash := sha256.New()
		_, err = io.Copy(hash, f)
		if errors.Join(err, f.Close()) == nil {
			d = digest(binary.LittleEndian.Uint64(hash.Sum(nil)))
		}
	}
	m.files[name] = d
	return d
}

// Fingerprints returns two hashes for the blocks of a slice: of their meaning,
// with the files that they read by a known path, and of their providers' versions.
func (t *Tree) Fingerprints(blocks []target.Block) (configuration, providers []byte, err error) {
	m, err := t.meaning()
	if err != nil {
		return nil, nil, err
	}
	locked := m.locked
	m.locked = nil
	content, versions := sha256.New(), sha256.New()
	for _, b := range slices.SortedFunc(slices.Values(blocks), target.Block.Compare) {
		node, ok := t.Graph.Node(b)
		d := emptyDigest.add(b.String())
		if ok {
			d = d.mix(m.of(node))
			m.reads(b, func(kind readKind, name string) {
				if kind == readsContent || kind == readsTemplate {
					d = d.mix(m.fileDigest(t.source.resolve(name)))
				}
			})
		}
		content.Write(binary.LittleEndian.AppendUint64(nil, uint64(d)))
		versions.Write([]byte(locked[node.Provider]))
	}
	return content.Sum(nil), versions.Sum(nil), nil
}
