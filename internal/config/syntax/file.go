// Package syntax parses configuration files, native or JSON, into one kind of
// syntax tree, and reads what is constant in an expression.
package syntax

import (
	"bytes"
	"path"
	"strings"
)

// File is a source file. Its syntax tree is not kept: it is a
// hundred times the size of the text.
type File struct {
	Name string // relative to the root module, as the engine prints it
	Src  []byte
}

// IsJSON reports whether the file is in JSON syntax.
func (f *File) IsJSON() bool { return strings.HasSuffix(f.Name, ".json") }

// HoldsJSONValues reports whether a variable file is in JSON syntax. Where
// its name does not tell, OpenTofu goes by its first character, which Terraform refuses.
func (f *File) HoldsJSONValues() bool {
	return f.IsJSON() || !strings.HasSuffix(f.Name, ".tfvars") && bytes.HasPrefix(bytes.TrimSpace(f.Src), []byte("{"))
}

// CutExtension returns a configuration file's name without its extension.
func CutExtension(name string) (stem string, ok bool) {
	name = strings.TrimSuffix(name, ".json")
	if stem, ok = strings.CutSuffix(name, ".tf"); ok {
		return stem, true
	}
	return strings.CutSuffix(name, ".tofu")
}

// IsSourceFile reports whether either engine reads a file of that name as configuration.
func IsSourceFile(name string) bool {
	_, ok := CutExtension(name)
	return ok
}

// IsOverride reports whether the file at that path is an override file.
func IsOverride(name string) bool {
	stem, _ := CutExtension(name[strings.LastIndexByte(name, '/')+1:])
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// IsWorkingData reports whether a file name is that of a state, or of the working directory of git, an engine or tfclosure.
func IsWorkingData(name string) bool {
	return name == ".git" || name == ".terraform" || name == ".tfclosure" || strings.Contains(name, ".tfstate")
}

// CannotBeSource reports whether a path or pattern that ends in suffix names
// no file that a slice replaces or leaves out.
func CannotBeSource(suffix string) bool {
	extension := path.Ext(suffix)
	return len(extension) > 1 && !strings.ContainsAny(extension, "*?[]{}") && !IsSourceFile(suffix) &&
		suffix != ".json" && extension != ".hcl" && extension != ".tfstate"
}
