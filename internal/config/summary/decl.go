package summary

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Decl is one declaration, as one file gives it.
type Decl struct {
	Kind    target.Kind
	Name    string
	At      Position
	Span    Span // the top-level block that holds it
	InCheck bool
	Parts   []Part
}

// Span is a range of bytes in a file, and the line on which it starts.
type Span struct{ Start, End, Line int32 }

// Position is a range within a file.
type Position struct{ line, column, endLine int32 }

func positionOf(r hcl.Range) Position {
	return Position{int32(r.Start.Line), int32(r.Start.Column), int32(r.End.Line)}
}

// In returns the position as a range of f.
func (p Position) In(f *syntax.File) diag.Range {
	return diag.Range{File: f.Name, Line: int(p.line), Column: int(p.column), EndLine: int(p.endLine)}
}

// Part is an argument or a nested block: the unit that an override file replaces.
type Part struct {
	Name   string
	Text   string // the literal or address that a meta-argument holds
	Digest Digest
	Refs   []Ref
	Reads  []Read
	File   *syntax.File
}

// Ref names a declaration of the same module.
type Ref struct {
	Kind   target.Kind
	Name   string
	Output string // the one output of a module call that is read, or the attribute that a trigger watches
	Keyed  bool   // an instance key comes before the output
	// Then is the name after Output. If Output is really a key, as in module.m.key.out, this is the output.
	Then string
	// Unchecked says that the engines may never evaluate the reference, and so may never miss what it names.
	Unchecked bool
	// Used says that nothing around the reference can leave its value out of the part's.
	Used bool
	// Bare says that no key or attribute follows the name.
	Bare bool
	// Splat says that the reference is the source of a splat.
	Splat bool
	At    Position

	// Undeclared is set by the loader, if the module has no such block.
	Undeclared bool
}

// AnyProvider is the name in a [Ref] to all the providers that a module requires.
const AnyProvider = "*"

// Read is a file or directory that an expression depends on.
type Read struct {
	Kind     ReadKind
	InModule bool // path is relative to the module, or else to the root
	Path     string
}

// ReadKind says how a path is read.
type ReadKind uint8

// The kinds of read.
const (
	ReadsContent  ReadKind = iota // a file function with a known path
	ReadsTemplate                 // templatefile, whose template may read more
	ReadsListing                  // fileset in a known directory, of configuration files too
	ReadsOthers                   // fileset, with a pattern that matches no configuration file
	NamesPath                     // a path, or a string that may be one, which a provider may open
	HandsOver                     // a known path that is the whole argument of a data source
	ReadsUnknown                  // the path is computed
	ReadsClock                    // timestamp, uuid and the like, which give a new value each time
)

// Part returns the first part of that name, or nil.
func (d *Decl) Part(name string) *Part {
	for i := range d.Parts {
		if d.Parts[i].Name == name {
			return &d.Parts[i]
		}
	}
	return nil
}

// Text returns the text of the part of that name, if there is one.
func (d *Decl) Text(name string) string {
	if p := d.Part(name); p != nil {
		return p.Text
	}
	return ""
}

// PassedProvider starts the name of the part for one entry of a module block's providers.
const PassedProvider = "providers."

// EscapedArgument starts the name of a part that is written inside a _ block.
const EscapedArgument = "_."
