package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// OperationKind is a kind of change to a state that is not a run.
type OperationKind string

// The kinds of operation.
const (
	Move   OperationKind = "move"
	Unlock OperationKind = "unlock"
)

// Operation is a move or an unlock that someone has carried out.
type Operation struct {
	Kind  OperationKind  `json:"kind"`
	Actor string         `json:"actor,omitempty"`
	From  target.Address `json:"from,omitzero"`
	To    target.Address `json:"to,omitzero"`
	// Lock names what was unlocked: a lease, or a lock of the backend.
	Lock string `json:"lock,omitempty"`

	// The ledger sets these.
	Time     time.Time      `json:"time,omitzero"`
	Canceled []lifecycle.ID `json:"canceled,omitempty"`
}

// Record stores an operation. For a move, it cancels the plans that the move
// spoils in the same transaction.
func (l *Ledger) Record(ctx context.Context, workspace string, operation Operation) (Operation, error) {
	if operation.Kind != Move && operation.Kind != Unlock {
		return Operation{}, diag.Errorf(diag.Usage, "%q is not a kind of operation", operation.Kind).WithFix("use move or unlock")
	}
	err := l.update(ctx, workspace, func(s *session) {
		operation.Time, operation.Canceled = s.now, nil
		if operation.Kind == Move {
			operation.Canceled = s.cancel("", fmt.Sprintf("%s was moved to %s", operation.From, operation.To),
				func(run lifecycle.Run) bool { return run.SpoiledByMove(operation.From, operation.To) }, "status = 'planned'")
		}
		body, err := json.Marshal(operation)
		s.fail(err)
		s.do("INSERT INTO tfclosure_operations (workspace, body) VALUES (?, ?)", s.workspace, body)
	})
	return operation, err
}

// Operations returns the workspace's recorded operations, newest first.
func (l *Ledger) Operations(ctx context.Context, workspace string) (operations []Operation, err error) {
	err = l.direct(ctx, func(s *session) {
		operations = documents[Operation](s, "operation", "SELECT body FROM tfclosure_operations WHERE workspace = ? ORDER BY seq DESC", workspaceName(workspace))
	})
	return operations, err
}
