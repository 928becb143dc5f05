package runner

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
)

// keyring remembers the keys that a runner has wrapped or unwrapped. So a plan can be
// shown, asked about and applied without the variables that unlock it being given again.
type keyring struct {
	mu   sync.Mutex
	keys map[[sha256.Size]byte]*encryption.Key
}

func newKeyring() *keyring { return &keyring{keys: map[[sha256.Size]byte]*encryption.Key{}} }

func (k *keyring) remember(wrapped []byte, key *encryption.Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keys[sha256.Sum256(wrapped)] = key
}

func (k *keyring) recall(wrapped []byte) *encryption.Key {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.keys[sha256.Sum256(wrapped)]
}

// seal has a plan stored encrypted, if the state is.
func (r *run) seal(ctx context.Context, saved *journal.Saved) error {
	key := r.setup.NewKey()
	if key == nil {
		return nil
	}
	wrapped, err := planner.Wrap(ctx, r.setup, key)
	if err != nil {
		return err
	}
	saved.SealWith(key, wrapped)
	r.keys.remember(wrapped, key)
	return nil
}

// unlock decrypts a stored plan that is locked.
func (r *Runner) unlock(ctx context.Context, saved *journal.Saved) (*journal.Saved, error) {
	if key := r.keys.recall(saved.Seal.WrappedKey); key != nil {
		return saved.Open(key)
	}
	vars := slices.Concat(saved.Seal.Vars(r.workspace), forWorkspace(r.options.Vars))
	return withinModule(ctx, r, r.resuming(saved.Spec, vars, nil, workspace.Renewal{}), func(ctx context.Context, run *run) (*journal.Saved, error) {
		key, err := planner.Unwrap(ctx, run.setup, saved.Seal.WrappedKey)
		if err != nil {
			return nil, err
		}
		r.keys.remember(saved.Seal.WrappedKey, key)
		return saved.Open(key)
	})
}

// unseal lets a journal read its files, if they are encrypted.
func (r *run) unseal(ctx context.Context, j *journal.Journal) error {
	if j.Seal == nil {
		return nil
	}
	key, err := planner.Unwrap(ctx, r.setup, j.Seal.WrappedKey)
	j.Unlock(key)
	return err
}
