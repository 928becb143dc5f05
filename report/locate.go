package report

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/target"
)

// locator finds the place in the user's own files that a finding should point at.
type locator struct {
	tree *config.Tree
	dir  string
}

// place returns nil for a file that is not in the repository.
func (l locator) place(at diag.Range) *sarifPlace {
	name := path.Join(l.dir, at.File)
	if at.File == "" || at.File == "-" || path.IsAbs(at.File) || !fs.ValidPath(name) {
		return nil
	}
	place := new(sarifPlace)
	place.Artifact.URI = (&url.URL{Path: name}).String()
	place.Region.StartLine = max(at.Line, 1)
	if at.EndLine > at.Line {
		place.Region.EndLine = at.EndLine
	}
	return place
}

// ofFinding points at the block, or for what is no longer declared at the nearest
// module call. Failing that it points at the rule.
func (l locator) ofFinding(f policy.Finding) *sarifPlace {
	var attribute diag.Range
	if call := l.tree.Calls[f.Object.Address.Parent().Unkeyed()]; call != nil && l.isUsers(call) {
		attribute = f.AttributeRange
	}
	return cmp.Or(l.place(attribute), l.place(l.declaration(f.Object.Address)), l.place(f.Range))
}

// lastResort is never nil.
func (l locator) lastResort(file string) *sarifPlace {
	const conventional = "main.tf"
	first := ""
	if l.tree.Root != nil && len(l.tree.Root.Module.Files) > 0 {
		first = l.tree.Root.Module.Files[0].Name
	}
	return cmp.Or(l.place(diag.Range{File: first}), l.place(diag.Range{File: file}), l.place(diag.Range{File: conventional}),
		locator{}.place(diag.Range{File: conventional}))
}

func (l locator) declaration(address target.Address) diag.Range {
	for ; !address.IsRoot(); address = address.Parent() {
		call := l.tree.Calls[address.Parent().Unkeyed()]
		if call == nil || !l.isUsers(call) {
			continue
		}
		if block := call.Module.Lookup(address.Kind(), address.Block().Name()); block != nil {
			return block.At.In(block.File)
		}
	}
	return diag.Range{}
}

// isUsers reports whether a module's files are in the repository.
func (l locator) isUsers(call *config.Call) bool {
	return call.Parent == nil || call.Local && fs.ValidPath(path.Join(l.dir, call.Record.Dir))
}

// ofRange moves a place in an installed module to its call. The subject tells apart the calls of one module.
func (l locator) ofRange(at diag.Range, subject string) *sarifPlace {
	modules := slices.SortedFunc(maps.Keys(l.tree.Calls), target.Address.Compare)
	if block, err := target.ParseBlock(subject); err == nil {
		modules = slices.Insert(modules, 0, block.Module())
	}
	for _, module := range modules {
		call := l.tree.Calls[module]
		if call != nil && !l.isUsers(call) && path.Dir(at.File) == path.Clean(call.Record.Dir) {
			return l.place(l.declaration(module))
		}
	}
	return l.place(at)
}
