package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// LockFile is the name of the engines' provider lock file.
const LockFile = ".terraform.lock.hcl"

const (
	sliceModulesDir = ".tfclosure-modules"
	realRootLocal   = "tfclosure_real_root"
)

// SliceRequest says what a slice keeps.
type SliceRequest struct {
	Blocks []target.Block // closed under dependencies
	// Providers that only the sliced state needs, as namespace/type.
	Providers []string
	// RootFromStart leads from the directory in which the engine starts to the root module.
	RootFromStart string
	// WholeLock keeps unused providers in the lock file. That costs their
	// checksums, but a saved plan only applies under the lock file it was made with.
	WholeLock bool
}

// Slice is a configuration with no backend, and only the requested blocks.
// Every kept line has the number that it has in the user's file.
type Slice struct {
	Files    map[string][]byte // relative to the root module
	Manifest []byte
	BareLock []byte // the lock file of the used providers, without checksums
	// Dirs maps each directory of module copies to the one that it was cut from.
	Dirs map[string]string
}

// Slice cuts the tree. Calls of one module may keep different blocks, so each
// gets a copy of its own, in which path.module still names the real directory.
func (t *Tree) Slice(request SliceRequest) (*Slice, error) {
	c := cutter{Tree: t, kept: make(map[target.Block]bool, len(request.Blocks)), providers: map[string]bool{}}
	c.realRoot = `join("/", [path.cwd, ` + quoted(cmp.Or(request.RootFromStart, ".")) + "])"
	blocks := map[*call][]*block{t.root: nil}
	for _, source := range request.Providers {
		c.providers[source] = true
	}
	for _, b := range request.Blocks {
		c.kept[b] = true
		if node, _ := t.Graph.Node(b); node.Provider != "" {
			c.providers[node.Provider] = true
		}
		if declared := t.declared(b); declared != nil {
			in := t.calls[b.Module()]
			blocks[in] = append(blocks[in], declared)
			if child := in.children[b.Name()]; b.Kind() == target.Module && blocks[child] == nil {
				blocks[child] = nil // a call that keeps nothing still needs its directory
			}
		}
	}
	// Variable files and -var may name any root variable.
	for node := range t.Graph.Nodes(target.Variable) {
		if node.Block.Module().IsRoot() {
			blocks[t.root] = append(blocks[t.root], t.declared(node.Block))
		}
	}

	slice := &Slice{Files: map[string][]byte{}, Dirs: map[string]string{}}
	var records manifest
	copies := map[string]string{}
	for _, in := range slices.SortedFunc(maps.Keys(blocks), func(a, b *call) int { return a.address.Compare(b.address) }) {
		if !in.recorded {
			return nil, notInstalled(in)
		}
		files, err := c.module(in, blocks[in])
		if err != nil {
			return nil, err
		}
		if c.usesLocal {
			files["tfclosure_generated.tf"], c.usesLocal = fmt.Appendf(nil, "locals {\n  %s = %s\n}\n", realRootLocal, c.realRoot), false
		} else if len(files) == 0 {
			files["tfclosure_generated.tf"] = nil // a module needs a file
		}
		record := in.record
		if content := fmt.Sprintf("%q %s", record.Dir, files); in != t.root {
			if copies[content] == "" {
				copies[content] = path.Join(sliceModulesDir, strconv.Itoa(len(copies)))
				slice.Dirs[copies[content]] = record.Dir
			}
			record.Dir = copies[content]
		}
		for name, text := range files {
			slice.Files[path.Join(record.Dir, name)] = text
		}
		records.Modules = append(records.Modules, record)
	}
	var err error
	if slice.Manifest, err = json.Marshal(records); err != nil {
		return nil, err
	}
	return slice, c.lock(slice, request.WholeLock)
}

func quoted(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

type cutter struct {
	*Tree
	kept      map[target.Block]bool
	providers map[string]bool
	realRoot  string // an expression for the real root module
	usesLocal bool   // the module in hand needs realRoot as a local value
}

func (c *cutter) module(in *call, blocks []*block) (map[string][]byte, error) {
	spans := map[*file][]span{}
	for _, b := range slices.Concat(blocks, in.module.settings) {
		for _, o := range append([]origin{b.origin}, b.overrides...) {
			spans[o.file] = append(spans[o.file], o.top)
		}
	}
	files := map[string][]byte{}
	for f, tops := range spans {
		slices.SortFunc(tops, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		write := writeNative
		if f.isJSON() {
			write = writeJSON
		}
		text, err := write(f, slices.Compact(tops), filter{c, in})
		if err != nil {
			return nil, err
		}
		files[path.Base(f.name)] = text
	}
	return files, nil
}

// filter decides what stays inside the kept blocks of one call.
type filter struct {
	*cutter
	in *call
}

// mayCut reports whether anything below the path can be left out.
func mayCut(p []string) bool {
	switch p[0] {
	case "locals", "variable":
		return len(p) == 2
	case "module":
		return len(p) == 2 || len(p) == 3 && (p[2] == "providers" || p[2] == "_")
	case "terraform":
		return len(p) == 2 || len(p) == 3 && p[2] == "provider_meta" ||
			p[2] == "required_providers" && (len(p) <= 4 || len(p) == 5 && p[4] == "configuration_aliases")
	}
	return false
}

// keeps judges a path: a block's type, its first label, and the names below it.
func (f filter) keeps(p []string) bool {
	has := func(in *call, kind target.Kind, name string) bool {
		return f.kept[target.NewBlock(in.address, kind, name)]
	}
	last := p[len(p)-1]
	switch p[0] {
	case "locals":
		return has(f.in, target.Local, last)
	case "variable":
		return last != "validation" || has(f.in, target.Variable, p[1])
	case "module":
		child := f.in.children[p[1]]
		if len(p) == 4 && p[2] == "providers" {
			return has(child, target.Provider, last)
		}
		// An argument for no variable stays, so that the engine reports it.
		return len(p) == 3 && !isCallArgument(last) || has(child, target.Variable, last) ||
			child.module.byName[blockName{target.Variable, last}] == nil
	case "terraform":
		switch len(p) {
		case 3:
			return !slices.Contains(backendBlocks, last)
		case 4:
			return f.providers[f.in.module.providerSource(last)]
		case 6:
			return has(f.in, target.Provider, last)
		}
	}
	return true
}

func (c *cutter) lock(slice *Slice, whole bool) error {
	src, entries, err := c.source.lockEntries()
	var used []byte
	for _, entry := range entries {
		if c.providers[entry.source] {
			used = append(append(used, entry.text...), '\n')
			slice.BareLock = fmt.Appendf(slice.BareLock, "provider %s {\n  version = %s\n}\n", quoted(entry.address), quoted(entry.version))
		}
	}
	if whole {
		used = src
	}
	if used != nil {
		slice.Files[LockFile] = used
	}
	return err
}

type lockEntry struct {
	address, source, version string
	text                     []byte
}

func (d directory) lockEntries() ([]byte, []lockEntry, error) {
	if !d.exists(LockFile) {
		return nil, nil, nil
	}
	src, err := d.read(LockFile)
	if err != nil {
		return nil, nil, err
	}
	body, err := hclsafe.Parse(src, LockFile)
	if err != nil {
		return nil, nil, err
	}
	var entries []lockEntry
	for _, block := range body.Blocks {
		if version := block.Body.Attributes["version"]; len(block.Labels) == 1 && version != nil {
			entry := lockEntry{address: block.Labels[0], source: ProviderSource(block.Labels[0]), text: block.Range().SliceBytes(src)}
			entry.version, _ = literal(version.Expr)
			entries = append(entries, entry)
		}
	}
	return src, entries, nil
}

// NamedPaths returns the paths, from the root module, that blocks may hand to a provider.
func (t *Tree) NamedPaths(blocks []target.Block) (paths []string) {
	m := meaning{Tree: t}
	for _, b := range blocks {
		m.parts(b, func(in *call, p *part) {
			for _, r := range p.reads {
				if r.kind == namesPath && !isWorkingData(path.Base(r.path)) {
					paths = append(paths, r.from(in))
				}
			}
		})
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// CheckSliceable refuses a data source that hands its provider the root
// module's own source, of which a slice has only a part, and warns of one that runs a program.
func (t *Tree) CheckSliceable(blocks []target.Block) diag.List {
	var problems diag.List
	for _, b := range blocks {
		declared := t.declared(b)
		if b.Kind() != target.Data || declared == nil {
			continue
		}
		if strings.HasPrefix(b.Name(), "external.") {
			problems = append(problems, diag.Warningf(diag.Unproven, "%s runs a program in a copy of the root module, which has links and only some .tf files", b).
				At(declared.where()).About(b).WithFix("if the program looks around, as git does, set working_dir = abspath(path.root)"))
		}
		for _, p := range declared.parts {
			if p.name != "working_dir" && slices.ContainsFunc(p.reads, func(r read) bool {
				name := r.from(t.calls[b.Module()])
				return r.kind == handsOver && (name == "." || IsSourceFile(name) && path.Dir(name) == ".")
			}) {
				problems = append(problems, diag.Errorf(diag.Unproven, "%s may read the root module's own files through %s, and a slice has only some of them", b, p.name).
					At(declared.where()).About(b).WithFix("point it at a subdirectory").WithFix("use the engine's own plan and apply").WithFix("accept the risk with --unsafe-target"))
			}
		}
	}
	return problems
}

// WaitsAcrossModules reports whether b is a data source in a module that may wait for a resource in
// another one. The engines then defer it for a change in any instance of that module.
func (t *Tree) WaitsAcrossModules(b target.Block) bool {
	declared := t.declared(b)
	if b.Kind() != target.Data || declared == nil || b.Module().IsRoot() {
		return false
	}
	for c := t.calls[b.Module()]; c.parent != nil; c = c.parent {
		if c.block.part("depends_on") != nil && c.parent != t.root { // from the root, it names whole modules
			return true
		}
	}
	return slices.ContainsFunc(declared.parts, func(p part) bool {
		return p.name == "depends_on" || p.name == "lifecycle.precondition" || p.name == "lifecycle.postcondition"
	})
}
