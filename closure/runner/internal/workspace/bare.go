package workspace

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/mirror"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/target"
)

// BarePlan is a plan in a copy of the root module that has its backend and
// nothing else. It needs no init and no provider, and fails before it plans.
type BarePlan struct {
	Engine engine.Engine
	Args   []string
}

// bareFailure names the output at which a bare plan fails.
const bareFailure = "tfclosure_stops_here"

// BarePlan prepares one in dir. It evaluates an expression, which must give a string, once it has opened the state.
func (s *Setup) BarePlan(dir *scratch.Dir, expression string) (BarePlan, error) {
	tree, err := s.Config()
	if err != nil {
		return BarePlan{}, err
	}
	var inputs []target.Block
	if s.Engine.OpenTofu { // Terraform's backends read no variables
		inputs = tree.BackendInputs(s.Getenv(config.EncryptionVariable))
	}
	files, err := slice.Backend(tree, inputs, slice.RealRoot{Absolute: s.AbsoluteDir(), Files: filepath.ToSlash(s.Root)})
	if err != nil {
		return BarePlan{}, err
	}
	files[bareFailure+".tf"] = []byte(`output "` + bareFailure + `" { value = {}[` + expression + "] }\n")
	built, err := mirror.Build(dir.Path(slice.MirrorDir), s.Root, mirror.Overlay{Files: files, Hides: func(name string) bool {
		return name == config.LockFile || syntax.IsSourceFile(name) && path.Dir(name) == "."
	}})
	if err != nil {
		return BarePlan{}, err
	}
	// A server refuses any other parallelism than the default, so this plan never starts a remote run.
	args := []string{"plan", "-no-color", "-input=false", "-parallelism=1"}
	for i, argument := range s.BackendVariables() {
		if v := s.Vars[i]; v.File != "" || slices.Contains(inputs, target.NewBlock(target.Address{}, target.Variable, v.Name)) {
			args = append(args, argument)
		}
	}
	return BarePlan{Engine: s.Engine.In(built.Root, "TF_WORKSPACE="+s.Name), Args: args}, nil
}

// MayExecuteRemotely is [Setup.ExecutesRemotely], as far as can be told without asking the server.
func (s *Setup) MayExecuteRemotely() bool { return s.backend.ID().Type == "remote" }

// ExecutesRemotely reports whether the engine would plan and apply on a server, which has variables and policies of its own.
func (s *Setup) ExecutesRemotely(ctx context.Context) (bool, error) {
	if !s.MayExecuteRemotely() {
		return false, nil
	}
	dir, err := scratch.New()
	if err != nil {
		return false, err
	}
	defer dir.Remove()
	bare, err := s.BarePlan(dir, `"`+bareFailure+`"`)
	if err != nil {
		return false, err
	}
	_, err = bare.Engine.Output(ctx, append(bare.Args, "-lock=false")...)
	switch {
	case err != nil && engine.HasTriedRemotely(err):
		return true, nil
	case err != nil && strings.Contains(err.Error(), "Invalid index"):
		return false, nil
	}
	return false, errors.Join(diag.Errorf(diag.StateUnavailable, "cannot tell whether the workspace executes remotely"), err)
}
