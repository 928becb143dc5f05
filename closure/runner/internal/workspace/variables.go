package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name string `json:"name,omitempty"`
	// Value is the content of a file that has been read.
	Value string `json:"value,omitempty"`
	File  string `json:"file,omitempty"` // relative to the root module
	// Kept says that the file cannot be read again, as a pipe cannot, so Value stands for it.
	Kept bool `json:"kept,omitempty"`
}

// Argument returns the engine's option.
func (v Var) Argument() string {
	if v.File != "" {
		return "-var-file=" + v.File
	}
	return "-var=" + v.Name + "=" + v.Value
}

// standardInput is the name of a variable file that is read from Options.Stdin.
const standardInput = "-"

// streams remembers what pipes have given, since a second read would find them empty.
type streams struct {
	mu      sync.Mutex
	content map[string]string
}

// Repeating returns the workspace in which pipes give what they gave to an earlier run.
func (w *Workspace) Repeating(piped []Var) *Workspace {
	if len(piped) == 0 {
		return w
	}
	other := *w
	other.streams = &streams{content: map[string]string{}}
	for _, v := range piped {
		other.streams.content[v.File] = v.Value
	}
	return &other
}

// read returns v with its file's content. It gives up when ctx ends, which opening a pipe would not.
func (w *Workspace) read(ctx context.Context, v Var) (Var, error) {
	if v.File == "" || v.Kept {
		return v, nil
	}
	read, err := background.Interruptibly(ctx, func() (Var, error) {
		content, isStream, err := w.readFile(v.File)
		return Var{File: v.File, Value: content, Kept: isStream}, err
	})
	if err != nil && ctx.Err() != nil {
		return v, diag.Errorf(diag.Canceled, "stopped waiting for the variable file %s: %w", v.File, context.Cause(ctx))
	}
	return read, unreadable(v.File, err)
}

func unreadable(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, textin.ErrTooLarge):
		return diag.Errorf(diag.InputTooLarge, "%w", err).At(diag.Range{File: name}).WithFix("split it into several files")
	}
	return diag.Errorf(diag.InvalidConfig, "cannot read the variable file: %w", err).At(diag.Range{File: name})
}

func (w *Workspace) readFile(name string) (content string, isStream bool, err error) {
	w.streams.mu.Lock()
	defer w.streams.mu.Unlock()
	if content, seen := w.streams.content[name]; seen {
		return content, true, nil
	}
	isStream = w.isStream(name)
	content, err = w.readWhole(name)
	if err != nil || !isStream {
		return content, isStream, err
	}
	if strings.TrimSpace(content) == "" { // with the defaults instead, a plan may destroy objects
		return "", true, errors.New("it is empty, so what feeds it may have failed, or it has been read already")
	}
	w.streams.content[name] = content
	return content, true, nil
}

// isStream reports whether a second read of a file, or one by another process, would give something else.
func (w *Workspace) isStream(name string) bool {
	isDescriptor := name == standardInput || name == "/dev/stdin" || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/")
	if isDescriptor {
		return true
	}
	info, err := os.Stat(w.Path(name))
	return err == nil && !info.Mode().IsRegular() && name != os.DevNull
}

// checkAutoVarFiles refuses a pipe that each call of the engine would open by itself, and wait for.
func (s *Setup) checkAutoVarFiles() error {
	for _, name := range s.autoVarFiles() {
		info, err := os.Stat(s.Path(name))
		if err == nil && info.Mode().Type() == os.ModeNamedPipe {
			return diag.Errorf(diag.InvalidConfig, "the variable file is a pipe, and under this name every call of the engine would read it again").
				At(diag.Range{File: name}).WithFix("give it another name, and pass that with %s", remedy.VarFile)
		}
	}
	return nil
}

func (w *Workspace) readWhole(name string) (string, error) {
	source := w.options.Stdin
	if name != standardInput {
		file, err := os.Open(w.Path(name))
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	} else if source == nil {
		return "", fmt.Errorf("%w: Options.Stdin is not set", io.ErrUnexpectedEOF)
	}
	content, err := textin.Read(source, hclsafe.MaxBytes)
	return string(content), err
}

// readVariables reads each variable file once, and makes the private copy that every engine call is given.
func (s *Setup) readVariables(ctx context.Context, vars []Var) error {
	for i, v := range vars {
		v, err := s.read(ctx, v)
		if err != nil {
			return err
		}
		forEngine, inTree := v, values.Var{Name: v.Name, Value: v.Value}
		if v.File != "" {
			if forEngine.File, err = s.keepCopy(i, v); err != nil {
				return fmt.Errorf("cannot keep a copy of the variable file %s: %w", v.File, err)
			}
			inTree = values.Var{File: s.nameInTree(i, v)}
			s.files.instead[path.Join(s.dir, inTree.File)] = forEngine.File
			s.originals = append(s.originals, forEngine.File, v.File)
		}
		s.Vars, s.arguments, s.inTree = append(s.Vars, v), append(s.arguments, forEngine.Argument()), append(s.inTree, inTree)
	}
	return nil
}

// keepCopy returns the path of a new copy of a variable file. Its extension tells the engine the syntax.
func (s *Setup) keepCopy(i int, v Var) (_ string, err error) {
	if s.private == nil {
		if s.private, err = scratch.New(); err != nil {
			return "", err
		}
	}
	name := fmt.Sprintf("%d-%s", i, filepath.Base(v.File))
	return s.private.Path(name), s.private.Write(name, []byte(v.Value), s.mayBeEncrypted())
}

// nameInTree returns the name, from the root module, by which the configuration knows a variable file.
func (s *Setup) nameInTree(i int, v Var) string {
	if v.Kept { // a pipe's own name differs from process to process
		return fmt.Sprintf("(variable file %d) %s", i+1, filepath.Base(v.File))
	}
	return s.relative(v.File)
}

// VariableArguments returns the run's -var and -var-file options.
func (s *Setup) VariableArguments() []string { return slices.Clone(s.arguments) }

// LoadingVariables returns the options for show, state pull and state push, which load the
// configuration. Terraform takes them only from the version on that has constant variables.
func (s *Setup) LoadingVariables() []string {
	if len(s.Vars) == 0 || s.Engine.OpenTofu {
		return s.VariableArguments()
	}
	if tree, err := s.Config(); err == nil && tree.HasConstantVariables() {
		return s.VariableArguments()
	}
	return nil
}

// BackendVariables returns the options for a command that loads only the backend, where OpenTofu alone allows variables.
func (s *Setup) BackendVariables() []string {
	if s.Engine.OpenTofu {
		return s.VariableArguments()
	}
	return nil
}

// InUsersWords replaces the paths of the private copies in what an engine has said.
func (s *Setup) InUsersWords(text string) string {
	return strings.NewReplacer(s.originals...).Replace(text)
}
