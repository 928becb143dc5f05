package ledger

import (
	"context"
	"slices"
)

// Proofs returns the workspace's proofs by their names. The ledger does not look into them.
func (l *Ledger) Proofs(ctx context.Context, workspace string) (map[string][]byte, error) {
	proofs := map[string][]byte{}
	var name string
	var data []byte
	return proofs, l.direct(ctx, func(s *session) {
		s.each("SELECT name, data FROM tfclosure_proofs WHERE workspace = ?", []any{workspaceName(workspace)}, []any{&name, &data}, func() {
			proofs[name] = data
		})
	})
}

// AddProofs stores proofs under a name, in place of those that it replaces. It returns how many names the workspace then has.
func (l *Ledger) AddProofs(ctx context.Context, workspace, name string, data []byte, replaced ...string) (names int, err error) {
	err = l.update(ctx, workspace, func(s *session) {
		for _, old := range append(slices.Clip(replaced), name) {
			s.do("DELETE FROM tfclosure_proofs WHERE workspace = ? AND name = ?", s.workspace, old)
		}
		s.do("INSERT INTO tfclosure_proofs (workspace, name, data) VALUES (?, ?, ?)", s.workspace, name, data)
		s.one("SELECT count(*) FROM tfclosure_proofs WHERE workspace = ?", []any{s.workspace}, &names)
	})
	return names, err
}
