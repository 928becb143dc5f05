package config

import (
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// Kinds of declaration that are not blocks of the graph.
const (
	settingsKind    target.Kind = 100 + iota // a terraform block
	requirementKind                          // one entry of required_providers
)

// file is a source file and its summary. The syntax tree is not kept: it is a
// hundred times the size of the text.
type file struct {
	name  string // relative to the root module, as the engine prints it
	src   []byte
	decls []decl
}

// decl is one declaration, as one file gives it.
type decl struct {
	kind    target.Kind
	name    string
	at      position
	span    span // the top-level block that holds it
	inCheck bool
	parts   []part
}

type span struct{ start, end, line int32 }

type position struct{ line, column, endLine int32 }

func positionOf(r hcl.Range) position {
	return position{int32(r.Start.Line), int32(r.Start.Column), int32(r.End.Line)}
}

func (p position) in(f *file) diag.Range {
	return diag.Range{File: f.name, Line: int(p.line), Column: int(p.column), EndLine: int(p.endLine)}
}

// part is an argument or a nested block: the unit that an override file replaces.
type part struct {
	name   string
	text   string // the literal or address that a meta-argument holds
	digest digest
	refs   []ref
	reads  []read
	file   *file
}

// ref names a declaration of the same module.
type ref struct {
	kind   target.Kind
	name   string
	output string // of a module call, where one output is read
	keyed  bool   // an instance key comes before the output
	at     position

	resolved bool
	to       *block
}

// read is a file or directory that an expression depends on.
type read struct {
	kind     readKind
	inModule bool // path is relative to the module, or else to the root
	path     string
}

type readKind uint8

const (
	readsContent  readKind = iota // a file function with a known path
	readsTemplate                 // templatefile, whose template may read more
	readsListing                  // fileset in a known directory, of configuration files too
	readsOthers                   // fileset, with a pattern that matches no configuration file
	namesPath                     // a path, or a string that may be one, which a provider may open
	handsOver                     // a known path that is the whole argument of a data source
	readsUnknown                  // the path is computed
	readsClock                    // timestamp, uuid and the like, which give a new value each time
)

func (d *decl) part(name string) *part {
	for i := range d.parts {
		if d.parts[i].name == name {
			return &d.parts[i]
		}
	}
	return nil
}

func (d *decl) text(name string) string {
	if p := d.part(name); p != nil {
		return p.text
	}
	return ""
}

func (f *file) isJSON() bool { return strings.HasSuffix(f.name, ".json") }

// cutExtension returns a configuration file's name without its extension.
func cutExtension(name string) (stem string, ok bool) {
	name = strings.TrimSuffix(name, ".json")
	if stem, ok = strings.CutSuffix(name, ".tf"); ok {
		return stem, true
	}
	return strings.CutSuffix(name, ".tofu")
}

// IsSourceFile reports whether either engine reads a file of that name as configuration.
func IsSourceFile(name string) bool {
	_, ok := cutExtension(name)
	return ok
}
