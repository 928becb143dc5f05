// Package slice writes a configuration that holds only some blocks of a tree.
package slice

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

const (
	sliceModulesDir = ".tfclosure-modules"
	realRootLocal   = "tfclosure_real_root"
)

// Request says what a slice keeps.
type Request struct {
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
	// Providers are the full addresses of the used providers that the lock file has.
	Providers []string
	// Dirs maps each directory of module copies to the one that it was cut from.
	Dirs map[string]string
}

// Cut cuts the tree. Calls of one module may keep different blocks, so each
// gets a copy of its own, in which path.module still names the real directory.
func Cut(t *config.Tree, request Request) (*Slice, error) {
	if t.Graph.Partial() {
		return nil, diag.Errorf(diag.NotInitialized, "the configuration was loaded without init, and a partial one cannot be planned")
	}
	c := cutter{Tree: t, kept: make(map[target.Block]bool, len(request.Blocks)), providers: map[string]bool{}}
	c.realRoot = `join("/", [path.cwd, ` + quoted(cmp.Or(request.RootFromStart, ".")) + "])"
	blocks := map[*config.Call][]*config.Block{t.Root: nil}
	for _, source := range request.Providers {
		c.providers[source] = true
	}
	for _, b := range request.Blocks {
		c.kept[b] = true
		if node, _ := t.Graph.Node(b); node.Provider != "" {
			c.providers[node.Provider] = true
		}
		if declared := t.Declared(b); declared != nil {
			in := t.Calls[b.Module()]
			blocks[in] = append(blocks[in], declared)
			if child := in.Children[b.Name()]; b.Kind() == target.Module && blocks[child] == nil {
				blocks[child] = nil // a call that keeps nothing still needs its directory
			}
		}
	}
	// Variable files and -var may name any root variable.
	for node := range t.Graph.Nodes(target.Variable) {
		if node.Block.Module().IsRoot() {
			blocks[t.Root] = append(blocks[t.Root], t.Declared(node.Block))
		}
	}

	slice := &Slice{Files: map[string][]byte{}, Dirs: map[string]string{}}
	var records config.Manifest
	copies := map[string]string{}
	for _, in := range slices.SortedFunc(maps.Keys(blocks), func(a, b *config.Call) int { return a.Address.Compare(b.Address) }) {
		if !in.Recorded {
			return nil, config.NotInstalled(in)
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
		record := in.Record
		if content := fmt.Sprintf("%q %s", record.Dir, files); in != t.Root {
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
	*config.Tree
	kept      map[target.Block]bool
	providers map[string]bool
	realRoot  string // an expression for the real root module
	usesLocal bool   // the module in hand needs realRoot as a local value
}

func (c *cutter) module(in *config.Call, blocks []*config.Block) (map[string][]byte, error) {
	spans := map[*syntax.File][]summary.Span{}
	for _, b := range slices.Concat(blocks, in.Module.Settings) {
		for _, o := range append([]config.Origin{b.Origin}, b.Overrides...) {
			spans[o.File] = append(spans[o.File], o.Top)
		}
	}
	files := map[string][]byte{}
	for f, tops := range spans {
		slices.SortFunc(tops, func(a, b summary.Span) int { return cmp.Compare(a.Start, b.Start) })
		write := writeNative
		if f.IsJSON() {
			write = writeJSON
		}
		text, err := write(f, slices.Compact(tops), filter{c, in})
		if err != nil {
			return nil, err
		}
		files[path.Base(f.Name)] = text
	}
	return files, nil
}

func (c *cutter) lock(slice *Slice, whole bool) error {
	src, entries, err := c.Source.LockEntries()
	var used []byte
	for _, entry := range entries {
		if c.providers[entry.Source] {
			used = append(append(used, entry.Text...), '\n')
			slice.Providers = append(slice.Providers, entry.Address)
			slice.BareLock = fmt.Appendf(slice.BareLock, "provider %s {\n  version = %s\n}\n", quoted(entry.Address), quoted(entry.Version))
		}
	}
	if whole {
		used = src
	}
	if used != nil {
		slice.Files[config.LockFile] = used
	}
	return err
}
