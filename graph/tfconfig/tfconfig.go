// Package tfconfig reads a Terraform or OpenTofu configuration into a graph of
// blocks, and compares two configurations by meaning.
//
// It reads native and JSON syntax, override files, local modules, and the
// modules that init has installed. The graph rests on no value: a reference makes an
// edge even in a branch that is never taken, as it does in the engines.
package tfconfig

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

// Options say how a configuration is read. Nil options read it as Terraform does.
type Options struct {
	// OpenTofu reads .tofu files too, which shadow .tf files of the same name.
	OpenTofu bool
	// DataDir is TF_DATA_DIR, relative to the root module. Empty means .terraform.
	DataDir string
	// VarFiles are the -var-file arguments, relative to the root module. Only [Compare] and [Values] read them.
	VarFiles []string
	// WithoutInit loads a root module in which init has not run. A call of a module that is
	// not installed is one opaque node, on which all that reads its outputs depends, and which
	// depends on all its arguments. Beside a terragrunt.hcl, what the root module refers to and
	// does not declare is an opaque node too. See graph.Graph.Partial.
	WithoutInit bool
}

// Config is a loaded configuration. It is immutable.
type Config struct{ heldTree }

type heldTree = opaque.Box[config.Tree]

func (c *Config) tree() *config.Tree { return opaque.Unwrap[config.Tree](c).OrEmpty() }

// Load reads the root module in dir, and every module that it calls. Sources
// that start with ../ must stay within fsys. File names in ranges are relative
// to dir. The error holds diagnostics; see diag.From.
//
// A reference to something undeclared is an error, or one of [Config.Warnings]
// where the engines may never evaluate it. A cycle is no error: see graph.Graph.Cycles.
func Load(fsys fs.FS, dir string, options *Options) (*Config, error) {
	if options == nil {
		options = &Options{}
	}
	if !fs.ValidPath(path.Clean(dir)) {
		return nil, diag.Errorf(diag.Usage, "the directory %q is absolute, or outside the file system", dir).
			WithFix("name it relative to the top of the file system, with forward slashes")
	}
	tree, err := config.Load(fsys, dir, config.Options{
		OpenTofu: options.OpenTofu, DataDir: options.DataDir, VarFiles: slices.Clone(options.VarFiles),
		WithoutInit: options.WithoutInit,
	})
	if errors.Is(err, diag.NotInitialized) && path.IsAbs(options.DataDir) && !(config.Directory{FS: fsys}).Exists(options.DataDir) {
		return nil, diag.Errorf(diag.Usage, "Options.DataDir is absolute, and the file system has no %s", options.DataDir).
			WithFix("name it relative to the root module")
	}
	if err != nil {
		return nil, err
	}
	return opaque.Wrap[Config](tree), nil
}

// Graph returns the blocks and their dependencies.
func (c *Config) Graph() *graph.Graph { return c.tree().Graph }

// Warnings returns the faults that do not stop a scoped plan.
func (c *Config) Warnings() diag.List { return slices.Clone(c.tree().Warnings) }

// DeclaredIn returns the blocks that a file declares or overrides, once for
// each call of its module. The name is relative to the root module.
func (c *Config) DeclaredIn(name string) []target.Block { return c.tree().DeclaredIn(name) }

// LocalDirs returns the directories, within the file system, of the root module
// and of the local modules that it uses. They suit a workspace's trigger paths.
func (c *Config) LocalDirs() []string { return c.tree().LocalDirs() }
