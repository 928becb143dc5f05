// Package config reads a tree of Terraform or OpenTofu modules, and builds their graph.
//
// Package syntax parses each file, and package summary keeps what matters of it.
// Packages slice and compare work on the loaded [Tree].
package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Tree is a loaded configuration. It is immutable.
type Tree struct {
	Graph    *graph.Graph
	Warnings diag.List

	Source  Directory
	Options Options
	Root    *Call
	Calls   map[target.Address]*Call

	installed Directory // where init has put the manifest and the downloaded modules
}

// OrEmpty returns the tree, or for nil one that has nothing.
func (t *Tree) OrEmpty() *Tree {
	if t == nil {
		return &Tree{}
	}
	return t
}

// Declared returns the declaration of a block, or nil if it has none.
func (t *Tree) Declared(b target.Block) *Block {
	if c := t.Calls[b.Module()]; c != nil {
		return c.Module.Lookup(b.Kind(), b.Name())
	}
	return nil
}

// VisitParts visits all that defines a node, each part with the call that it is written in.
func (t *Tree) VisitParts(b target.Block, visit func(*Call, *summary.Part)) {
	in := t.Calls[b.Module()]
	if declared := t.Declared(b); declared != nil {
		passesOn := b.Kind() == target.Module && !in.Children[b.Name()].Opaque
		for i := range declared.Parts {
			p := &declared.Parts[i]
			if !passesOn || !IsCallArgument(p.Name) && !strings.HasPrefix(p.Name, "providers") {
				visit(in, p)
			}
		}
	}
	var passed *summary.Part
	if b.Kind() == target.Variable {
		passed = in.argument(b.Name())
	} else if b.Kind() == target.Provider && in.Parent != nil {
		passed = in.Block.Part(summary.PassedProvider + b.Name())
	}
	if passed != nil {
		visit(in.Parent, passed)
	}
}

// LocalDirs returns the directories of the root and its local modules, within the file system.
func (t *Tree) LocalDirs() []string {
	var dirs []string
	for _, c := range t.Calls {
		if c.Local {
			dirs = append(dirs, t.Source.Resolve(c.Record.Dir))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// DeclaredIn returns the blocks that a file declares or overrides, once for each call of its module.
func (t *Tree) DeclaredIn(name string) []target.Block {
	name = t.Source.Resolve(name)
	inFile := func(o Origin) bool { return t.Source.Resolve(o.File.Name) == name }
	var blocks []target.Block
	for _, c := range t.Calls {
		if t.Source.Resolve(c.Module.dir) != path.Dir(name) {
			continue
		}
		for _, b := range c.Module.blocks {
			if inFile(b.Origin) || slices.ContainsFunc(b.Overrides, inFile) {
				blocks = append(blocks, b.in(c.Address))
			}
		}
	}
	slices.SortFunc(blocks, target.Block.Compare)
	return blocks
}

// Files returns the names of the source files, relative to the root module.
func (t *Tree) Files() (names []string) {
	seen := map[*Module]bool{}
	for _, c := range t.Calls {
		for _, f := range c.Module.Files {
			if !seen[c.Module] {
				names = append(names, f.Name)
			}
		}
		seen[c.Module] = true
	}
	slices.Sort(names)
	return names
}

// IsSecret reports whether a root variable is sensitive or ephemeral.
func (t *Tree) IsSecret(variable string) bool {
	b := t.Root.Module.Lookup(target.Variable, variable)
	return b != nil && (b.isSet("sensitive") || b.isSet("ephemeral"))
}

// IsEphemeral reports whether a root variable is ephemeral.
func (t *Tree) IsEphemeral(variable string) bool {
	b := t.Root.Module.Lookup(target.Variable, variable)
	return b != nil && b.isSet("ephemeral")
}

// AutoVarFiles returns the variable files that the engines read unasked, the strongest last.
func (t *Tree) AutoVarFiles() []string {
	names := slices.DeleteFunc([]string{"terraform.tfvars", "terraform.tfvars.json"}, func(name string) bool { return !t.Source.Exists(name) })
	listing, _ := fs.ReadDir(t.Source.FS, t.Source.dir) // a missing root has no variable files
	for _, entry := range listing {
		if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".auto.tfvars") {
			names = append(names, entry.Name())
		}
	}
	return names
}
