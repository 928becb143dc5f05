package lock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// The files in a holder's directory.
const (
	holderPipe = "pipe"
	holderLog  = "log"
)

// holder is an engine that has taken a remote lock, and waits. It runs a plan whose one expression is
//
//	file("…/pipe")
//
// A plan locks before it evaluates, and a named pipe ends when its last writer closes it. So the engine opens
// the pipe once it has the lock, and unlocks in its own way once no member on this machine has the pipe open.
type holder struct {
	dir     string
	pipe    *os.File         // nil on another machine
	process *engine.Launched // nil unless this process has started it
}

func startHolder(ctx context.Context, setup *workspace.Setup) (holder, error) {
	dir, err := scratch.New()
	if err != nil {
		return holder{}, err
	}
	h := holder{dir: dir.Path()}
	if h.process, err = launch(setup, dir); err != nil {
		dir.Remove()
		return holder{}, err
	}
	_ = dir.Owner().Close() // the directory is the holder's now

	// Even after ctx has ended, only the holder can undo a lock that it may be taking.
	for {
		if h.pipe, err = openPipe(dir.Path(holderPipe)); err == nil {
			return h, nil
		}
		select {
		case <-h.process.Ended:
			dir.Remove()
			return holder{}, explainEnd(ctx, setup, h.process.Err)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func launch(setup *workspace.Setup, dir *scratch.Dir) (*engine.Launched, error) {
	if err := makePipe(dir.Path(holderPipe)); err != nil {
		return nil, err
	}
	path := hclwrite.TokensForValue(cty.StringVal(dir.Path(holderPipe))).Bytes()
	bare, err := setup.BarePlan(dir, fmt.Sprintf("file(%s)", path))
	if err != nil { // a recovery gets by with a broken configuration
		return nil, errors.Join(ErrOnlyTheEngine, err)
	}
	return bare.Engine.Launch(dir.Path(holderLog), dir.Owner(), bare.Args...)
}

// explainEnd tells a backend that is locked or down from an engine that cannot be a holder, such as one in a container.
func explainEnd(ctx context.Context, setup *workspace.Setup, failure error) error {
	if !errors.Is(failure, diag.StateLocked) {
		failure = setup.TryBackendLock(context.WithoutCancel(ctx))
	}
	if failure == nil {
		return ErrOnlyTheEngine
	}
	return engine.AboutState(failure)
}

func joinHolder(dir string) holder {
	if dir == "" {
		return holder{}
	}
	pipe, _ := openPipe(filepath.Join(dir, holderPipe)) // the holder may be on another machine, or another user's
	return holder{dir: dir, pipe: pipe}
}

// hasEnded is false for a holder on another machine, of which nothing is known.
func (h holder) hasEnded() bool {
	_, err := os.Stat(h.dir)
	return (h.pipe != nil || err == nil) && !scratch.InUse(h.dir)
}

// release returns once the holder has unlocked.
func (h holder) release() error {
	log, _ := os.Open(filepath.Join(h.dir, holderLog)) // a sweep may take it as soon as the holder has ended
	defer log.Close()
	_ = h.pipe.Close()
	const longestUnlock = 30 * time.Second
	for giveUp := time.Now().Add(longestUnlock); scratch.InUse(h.dir); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			return diag.Errorf(diag.StateLocked, "the state's lock is still held, perhaps for an unfinished apply on this machine").
				WithFix("where that ran: %s", remedy.Recover)
		}
	}
	said, _ := io.ReadAll(log) // without it, the next run that meets the lock gives its ID
	_ = os.RemoveAll(h.dir)    // otherwise a sweep does
	if engine.FailedToUnlock(string(said)) {
		return stillLocked("that the next run prints")
	}
	return nil
}

// orphanLock ends the holder so that it cannot unlock.
func (h holder) orphanLock() {
	h.process.Kill()
	_ = os.RemoveAll(h.dir) // otherwise a sweep does
}
