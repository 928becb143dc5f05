package eval

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

func readsFile(function string) bool {
	return strings.HasPrefix(function, "file") || function == "templatefile"
}

// Locate returns where in the file system a path leads that the configuration names.
func (in *Inputs) Locate(name string) (string, bool) {
	if in.FS == nil || strings.HasPrefix(name, "~") {
		return "", false
	}
	if filepath.IsAbs(name) {
		relative, err := filepath.Rel(in.AbsoluteDir, name)
		if err != nil {
			return "", false
		}
		name = filepath.ToSlash(relative)
	}
	name = path.Join(in.Dir, name)
	return name, fs.ValidPath(name)
}

// fileFunction applies a function of a known path. It returns nil for any other call.
func (f *frame) fileFunction(function string, arguments []*Value) *Value {
	if len(arguments) == 0 || !readsFile(function) && function != "abspath" {
		return nil
	}
	if takesTwo := function == "fileset" || function == "templatefile"; takesTwo != (len(arguments) == 2) || len(arguments) > 2 {
		return nil
	}
	name, isText := arguments[0].Text()
	if !isText {
		return nil
	}
	if function == "abspath" {
		return f.abspath(arguments[0], name)
	}
	located, reachable := f.inputs.Locate(name)
	if !reachable {
		return f.opaque("a file outside the tree", arguments...).with(volatile)
	}
	f.files = append(f.files, name)
	var result *Value
	switch function {
	case "fileexists":
		result = f.fileExists(located)
	case "fileset":
		result = f.fileSet(located, arguments[1])
	case "templatefile":
		result = f.templateFile(f.content(located).text, name, arguments[1])
	case "file":
		result = f.content(located).text
	default: // a hash or an encoding, of which it is enough to know what it is of
		result = f.opaque(function, f.content(located).bytes).as(cty.String)
	}
	if result == nil {
		return nil
	}
	return result.alsoReading(readsOf(arguments))
}

func (f *frame) abspath(argument *Value, name string) *Value {
	if f.inputs.AbsoluteDir == "" {
		return nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.inputs.AbsoluteDir, name)
	}
	result := argument.part(cty.StringVal(filepath.ToSlash(filepath.Clean(name))))
	result.rooted = true
	return result
}

// content is a file as text, and as an unknown that stands for its bytes.
type content struct{ text, bytes *Value }

func (f *frame) content(name string) content {
	c := f.contents.Get(name, func() content { return readContent(f.inputs.FS, name) })
	if !c.text.isKnown() && !c.text.failed {
		f.risk(c.text)
	}
	return c
}

func readContent(fsys fs.FS, name string) content {
	info, err := fs.Stat(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return content{Failure("no such file"), Failure("no such file")}
	}
	unreadable := Unknown("a file that cannot be read, or is too large").with(volatile)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return content{unreadable, unreadable}
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return content{unreadable, unreadable}
	}
	sum := sha256.Sum256(data)
	bytes := Unknown("bytes " + string(sum[:]))
	if len(data) > hclsafe.MaxBytes || !utf8.Valid(data) {
		return content{bytes, bytes}
	}
	return content{text(string(data)), bytes}
}

func (f *frame) fileExists(name string) *Value {
	info, err := fs.Stat(f.inputs.FS, name)
	if errors.Is(err, fs.ErrNotExist) {
		return Constant(cty.False)
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return Constant(cty.True)
}

func (f *frame) fileSet(dir string, pattern *Value) *Value {
	glob, ok := toName(pattern)
	glob = path.Clean(glob)
	isPlain := ok && fs.ValidPath(glob) && plainPattern.MatchString(glob) && glob != "."
	within, err := fs.Sub(f.inputs.FS, dir)
	if !isPlain || err != nil || strings.ContainsAny(dir+f.inputs.AbsoluteDir, `*?[{\`) {
		return nil
	}
	listed := &watchedListing{FS: within}
	matches, err := doublestar.Glob(listed, glob, doublestar.WithFilesOnly())
	if err != nil || listed.unusual {
		return nil
	}
	names, _ := gocty.ToCtyValue(append([]string{}, matches...), cty.Set(cty.String)) // strings cannot fail, but nil would give a null
	return Constant(names)
}

// watchedListing notes an entry that the engines' matchers treat in different ways: a link that does not lead to a file, or a pipe or the like.
type watchedListing struct {
	fs.FS
	unusual bool
}

func (w *watchedListing) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, name)
	for _, entry := range entries {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			info, err := w.Stat(path.Join(name, entry.Name()))
			w.unusual = w.unusual || err != nil || !info.Mode().IsRegular()
		}
	}
	return entries, err
}

func (w *watchedListing) Stat(name string) (fs.FileInfo, error) { return fs.Stat(w.FS, name) }

func (f *frame) templateFile(source *Value, name string, variables *Value) *Value {
	items, listed := variables.listing()
	if source.failed {
		return source
	}
	if !source.isKnown() || f.templates == maxTemplates {
		return f.opaque("template file", source, variables).with(readsAnyFile)
	}
	expr := f.parsed.Get(source, func() hclsyntax.Expression {
		if template, err := hclsafe.ParseTemplate([]byte(source.constant.AsString()), name, hcl.InitialPos); err == nil {
			return template
		}
		return nil
	})
	if expr == nil {
		return f.opaque("template file", source, variables)
	}
	f.seeAll(variables)
	outer := f.bound
	f.bound = nil
	f.templates++
	defer func() {
		f.bound = outer
		f.templates--
	}()
	if !listed || items.sequence {
		return f.opaque("template file", f.evaluate(expr), variables)
	}
	isUsual := f.templates == 1 // only OpenTofu lets a template call another
	var unknowns []*Value       // any may make the result sensitive, used or not
	for _, e := range items.entries() {
		f.bind(nameOf(e.key), e.value)
		isUsual = isUsual && hclsyntax.ValidIdentifier(nameOf(e.key))
		if !e.value.isKnown() {
			unknowns = append(unknowns, e.value)
		}
	}
	for _, reference := range expr.Variables() { // the engines check those in a branch that is not taken too
		_, given := items.at(target.StringKey(reference.RootName()))
		isUsual = isUsual && given
	}
	result := f.evaluate(expr)
	if result.failed {
		return Failure("template file", result)
	}
	if result.constant.Type() != cty.String || result.isNull() { // versions differ on whether it is converted
		return f.opaque("template file", result, variables)
	}
	if !isUsual {
		f.risk(Unknown("template file", source, variables))
	}
	if len(unknowns) > 0 {
		return result.alsoReading(aside(Unknown("variables", unknowns...)))
	}
	return result
}
