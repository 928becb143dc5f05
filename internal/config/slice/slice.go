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
	"strings"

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
	// generatedFile is an override file. Those are read in the order of their names, and the last wins.
	generatedFile = "zzz_tfclosure_override.tf"
)

// Request says what a slice keeps.
type Request struct {
	Blocks []target.Block // closed under dependencies
	// Providers that only the sliced state needs, as namespace/type.
	Providers []string
	// CreateFirst lists the resources that inherit create_before_destroy. The slice
	// declares it for them, since it may lack the dependents from which it spreads.
	CreateFirst []target.Block
	// Filters holds the blocks whose for_each loses keys. They are in native syntax.
	Filters map[target.Block]Filter
	// Evaluated lists variables, local values and modules' outputs that must be evaluated even under -target; see [Evaluator].
	Evaluated []target.Block
	// Anchored lists root outputs that must be planned even under -target; see [CanAnchor].
	Anchored []target.Block
	RealRoot RealRoot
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
	c := cutter{Tree: t, filters: request.Filters, kept: make(map[target.Block]bool, len(request.Blocks)), providers: map[string]bool{}}
	c.realRoot, c.anchored = request.RealRoot, request.Anchored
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
	overrides, evaluators := createFirstOverrides(request.CreateFirst), evaluatorsOf(t, request.Evaluated)
	for _, in := range slices.SortedFunc(maps.Keys(blocks), func(a, b *config.Call) int { return a.Address.Compare(b.Address) }) {
		if !in.Recorded {
			return nil, config.NotInstalled(in)
		}
		files, err := c.module(in, blocks[in])
		if err != nil {
			return nil, err
		}
		if text := overrides[in.Address]; text != nil || len(files) == 0 { // a module needs a file
			files[generatedFile] = text
		}
		if text := evaluators[in.Address]; text != nil {
			files[evaluatorFile] = text
		}
		if in == t.Root && len(request.Anchored) > 0 {
			files[anchorFile] = []byte(anchorText)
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
	slice.Manifest, _ = json.Marshal(records) // strings always encode
	return slice, c.lock(slice, request.WholeLock)
}

// createFirstOverrides returns the text of an override file for each module that needs one.
func createFirstOverrides(resources []target.Block) map[target.Address][]byte {
	const override = "resource %s %s {\n  lifecycle {\n    create_before_destroy = true\n  }\n}\n"
	files := map[target.Address][]byte{}
	for _, b := range resources {
		typ, name, _ := strings.Cut(b.Name(), ".")
		files[b.Module()] = fmt.Appendf(files[b.Module()], override, quoted(typ), quoted(name))
	}
	return files
}

func quoted(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

type cutter struct {
	*config.Tree
	filters   map[target.Block]Filter
	kept      map[target.Block]bool
	anchored  []target.Block
	providers map[string]bool
	realRoot  RealRoot

	keepsBackend bool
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
