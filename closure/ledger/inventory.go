package ledger

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/target"
)

// Inventory is the managed resource instances in one version of a state.
type Inventory struct {
	Lineage   string           `json:"lineage"`
	Serial    uint64           `json:"serial"`
	Addresses []target.Address `json:"addresses"`
	// Reconciled is when the ledger stored it. It is zero if that never happened.
	Reconciled time.Time `json:"reconciled,omitzero"`
}

// Reconcile replaces the workspace's inventory, unless the stored one has the
// same lineage and a higher serial. It leaves out all but managed resources.
func (l *Ledger) Reconcile(ctx context.Context, workspace string, inventory Inventory) error {
	if err := checkName("lineage", inventory.Lineage); err != nil {
		return err
	}
	addresses := slices.DeleteFunc(slices.Clone(inventory.Addresses), func(a target.Address) bool { return a.Kind() != target.Resource })
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	if err := errors.Join(json.NewEncoder(zipper).Encode(addresses), zipper.Close()); err != nil {
		return err
	}
	return l.update(ctx, workspace, func(s *session) {
		s.do(`INSERT INTO tfclosure_inventories (workspace, lineage, serial, updated, addresses) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (workspace) DO UPDATE
			SET lineage = excluded.lineage, serial = excluded.serial, updated = excluded.updated, addresses = excluded.addresses
			WHERE excluded.lineage <> tfclosure_inventories.lineage OR excluded.serial >= tfclosure_inventories.serial`,
			s.workspace, inventory.Lineage, int64(min(inventory.Serial, math.MaxInt64)), s.now.UnixMilli(), packed.Bytes())
	})
}

// Inventory returns the workspace's inventory, with its addresses in natural order.
func (l *Ledger) Inventory(ctx context.Context, workspace string) (Inventory, error) {
	var (
		inventory Inventory
		updated   int64
		packed    []byte
	)
	err := l.direct(ctx, func(s *session) {
		s.one("SELECT lineage, serial, updated, addresses FROM tfclosure_inventories WHERE workspace = ?",
			[]any{workspaceName(workspace)}, &inventory.Lineage, &inventory.Serial, &updated, &packed)
	})
	if err != nil || packed == nil {
		return Inventory{}, err
	}
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return Inventory{}, corrupt("inventory")
	}
	data, err := io.ReadAll(unzipper)
	if err != nil || json.Unmarshal(data, &inventory.Addresses) != nil {
		return Inventory{}, corrupt("inventory")
	}
	// Sorting here keeps it out of every apply.
	slices.SortFunc(inventory.Addresses, target.Address.Compare)
	inventory.Addresses, inventory.Reconciled = slices.Compact(inventory.Addresses), fromMillis(updated)
	return inventory, nil
}
