package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/state"
)

// Backend is the state of an initialised root module, reached through the
// engine's state pull and state push. A push takes the backend's lock and is
// refused if the serial has moved, so an update retries until it gets through.
type Backend struct {
	Engine string // terraform, tofu or a path; empty is terraform
	Dir    string
	Env    []string // added to the process's environment; TF_WORKSPACE selects a workspace
	// VarArgs are whole arguments such as "-var=env=prod" and "-var-file=prod.tfvars", for a backend
	// or a module source that reads variables. OpenTofu takes them, and Terraform from 1.15.
	VarArgs []string
	// Encrypted says that OpenTofu encrypts the state. A push then leaves no plain copy on disk, even for a moment.
	Encrypted bool
	// LockIsHeld says that the caller holds the backend's lock, so a push does not ask for it.
	LockIsHeld bool
	// LockTimeout is how long to keep trying. Zero is five minutes.
	LockTimeout time.Duration
}

func (b Backend) engine(ctx context.Context) (engine.Engine, error) {
	e, err := engine.Find(ctx, cmp.Or(b.Engine, "terraform"))
	return e.In(b.Dir, append(os.Environ(), b.Env...)...), err
}

// Read returns the latest state, which is nil if there is none yet.
func (b Backend) Read(ctx context.Context) (*state.State, error) {
	e, err := b.engine(ctx)
	if err != nil {
		return nil, err
	}
	return b.pull(ctx, e)
}

func (b Backend) pull(ctx context.Context, e engine.Engine) (*state.State, error) {
	for retry := patience.For(b.LockTimeout); ; {
		out, err := e.Output(ctx, append([]string{"state", "pull", "-no-color"}, b.VarArgs...)...)
		switch {
		case errors.Is(err, diag.StateLocked) && retry.Wait(ctx): // some backends lock to create a workspace
		case err != nil:
			return nil, engine.AboutState(err)
		case len(bytes.TrimSpace(out)) == 0:
			return nil, nil
		default:
			return parsePulled(out)
		}
	}
}

func parsePulled(out []byte) (*state.State, error) {
	// Warnings, and CI wrappers' lines, may surround the document.
	if start, end := bytes.Index(out, []byte("\n{")), bytes.LastIndexByte(out, '}'); out[0] != '{' && start >= 0 && end > start {
		out = out[start+1 : end+1]
	}
	pulled, err := state.Parse(out)
	if err == nil && pulled.Lineage() == "" && pulled.Serial() == 0 && len(pulled.Inventory()) == 0 {
		return nil, nil // how some backends show that nothing was ever written
	}
	return pulled, err
}

// Update replaces the latest state with what change makes of it, and loses nobody's write in between.
// To write nothing, change returns its argument. It may be called several times.
func (b Backend) Update(ctx context.Context, change func(*state.State) (*state.State, error)) (*state.State, error) {
	e, err := b.engine(ctx)
	if err != nil {
		return nil, err
	}
	const maxFailures = 3 // pushes that fail although nobody is in the way
	var previous *state.State
	var pushErr error
	for retry, failures := patience.For(b.LockTimeout), 0; ; {
		latest, err := b.pull(ctx, e)
		if err != nil {
			return nil, err
		}
		// If a push went through and only its answer was lost, change has nothing left to do.
		next, err := change(latest)
		if err != nil || next == latest {
			return next, err
		}
		if pushErr != nil && !errors.Is(pushErr, diag.StateLocked) && latest.Serial() == previous.Serial() && latest.Lineage() == previous.Lineage() {
			if failures++; failures == maxFailures {
				return nil, engine.AboutState(pushErr)
			}
		}
		pushErr = b.push(ctx, e, next)
		if pushErr == nil {
			return next, nil
		}
		if previous = latest; !retry.Wait(ctx) {
			return nil, engine.AboutState(pushErr)
		}
	}
}

func (b Backend) push(ctx context.Context, e engine.Engine, next *state.State) error {
	dir, err := scratch.New()
	if err != nil {
		return err
	}
	defer dir.Remove()
	path := dir.Path("push.tfstate")
	offer := offerInFile
	if b.Encrypted {
		offer = offerThroughPipe
	}
	withdraw, err := offer(path, next)
	if err != nil {
		return err
	}
	defer withdraw()
	_, err = e.Output(ctx, slices.Concat([]string{"state", "push", "-no-color", "-lock=" + strconv.FormatBool(!b.LockIsHeld)}, b.VarArgs, []string{path})...)
	return err
}

func offerInFile(path string, s *state.State) (withdraw func(), err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = s.WriteTo(file)
	return func() {}, errors.Join(err, file.Close()) // it goes with its directory
}
