package terragrunt

import (
	"crypto/sha256"
	"io/fs"
	"path"

	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config/eval"
)

// Call implements eval.Dialect. The evaluator takes any function that is
// missing here as unknown, which is right for get_env, run_cmd and the like.
func (f *file) Call(function string, arguments []*eval.Value) *eval.Value {
	c := f.config
	switch function {
	case "get_terragrunt_dir":
		return text(snapshot.Absolute(c.dir))
	case "get_original_terragrunt_dir":
		return text(snapshot.Absolute(c.reading.dir))
	case "get_repo_root":
		return text(snapshot.Absolute("."))
	case "get_path_from_repo_root":
		return text(c.dir)
	case "get_path_to_repo_root":
		return text(snapshot.Relative(c.dir, "."))
	case "get_parent_terragrunt_dir":
		return text(snapshot.Absolute(f.parentDir(arguments)))
	case "path_relative_to_include":
		return text(snapshot.Relative(f.parentDir(arguments), c.dir))
	case "path_relative_from_include":
		return text(snapshot.Relative(c.dir, f.parentDir(arguments)))
	case "find_in_parent_folders":
		return c.findInParents(arguments)
	case "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file":
		return c.readFile(function, arguments)
	case "mark_as_read":
		if len(arguments) == 1 {
			return arguments[0]
		}
	case "timestamp", "uuid", "bcrypt": // these differ in every run, which is no edit
		return eval.Unknown(function, arguments...)
	}
	return nil
}

// parentDir returns the directory of the included file that a function's arguments mean.
func (f *file) parentDir(arguments []*eval.Value) string {
	c := f.config
	if f != c.own {
		return path.Dir(f.name)
	}
	label := ""
	if len(arguments) > 0 {
		label, _ = textOf(arguments[0])
	}
	for _, included := range c.includes {
		if included.label == label || len(c.includes) == 1 {
			return path.Dir(included.name)
		}
	}
	return c.dir
}

func (c *config) findInParents(arguments []*eval.Value) *eval.Value {
	name := FileName
	if len(arguments) > 0 {
		given, isKnown := textOf(arguments[0])
		if !isKnown {
			return eval.Unknown("find_in_parent_folders", arguments...)
		}
		name = given
	}
	for dir := c.dir; dir != "."; {
		dir = path.Dir(dir)
		if c.Files.Has(path.Join(dir, name)) {
			return text(snapshot.Absolute(path.Join(dir, name)))
		}
	}
	if len(arguments) > 1 {
		return arguments[1]
	}
	return eval.Failure("find_in_parent_folders")
}

func (c *config) readFile(function string, arguments []*eval.Value) *eval.Value {
	if len(arguments) == 0 {
		return eval.Failure(function)
	}
	written, isKnown := textOf(arguments[0])
	if !isKnown {
		return eval.UnknownFile(function, arguments...)
	}
	name, isInside := snapshot.Locate(c.dir, written)
	if !isInside {
		return eval.Unknown(function, arguments...)
	}
	if c.Files.Has(path.Join(name, FileName)) {
		name = path.Join(name, FileName)
	}
	switch {
	case !c.Files.Has(name) && len(arguments) > 1:
		return arguments[1]
	case !c.Files.Has(name):
		return eval.Failure(function)
	case function == "read_terragrunt_config":
		return c.config(name).exposed()
	case function == "read_tfvars_file":
		return asJSON(c.attributesOf(name))
	}
	c.files = append(c.files, name)
	encrypted, err := fs.ReadFile(c.Files, name)
	if err != nil {
		return eval.Failure(function)
	}
	sum := sha256.Sum256(encrypted)
	return eval.Unknown(function + string(sum[:]))
}

func asJSON(value *eval.Value) *eval.Value {
	if constant, isKnown := value.Known(); isKnown {
		if encoded, err := stdlib.JSONEncode(constant); err == nil {
			return eval.Constant(encoded)
		}
	}
	return eval.Unknown("jsonencode", value)
}
