package closure

import (
	"cmp"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Evidence is what shows instances to be applied already; see [Request.Pending].
type Evidence struct {
	// Proofs are what [Scope.Prove] has returned, or the files of .tfclosure/cache/proofs.
	// One that is old, damaged or for another state only makes the scope larger.
	Proofs [][]byte
	// Engine is its name and version, as in "terraform 1.15.5". Environment is what it is run with.
	Engine      string
	Environment []string
	// Data is a plan that has just read every data source. Without it they are pending, and so are their readers.
	Data *plan.Plan
}

// withEvidence turns Pending into values that have edits, which is how Changed selects too.
func (r Request) withEvidence() Request {
	if r.Pending == nil || r.values() == nil {
		return r
	}
	evidence := instances.Evidence{Proofs: proof.Read(r.Pending.Proofs...).Verdict}
	if r.Pending.Data != nil {
		evidence.Facts = proof.Of(r.Pending.Data, target.NewSet(target.Address{})).Facts
	}
	evidence.Engine = proof.Engine(r.Pending.Engine, r.Config, r.Pending.Environment)
	r.Values = opaque.Wrap[tfconfig.Values](r.values().Given(evidence))
	r.Changed = cmp.Or(r.Changed, &Changes{})
	return r
}

// Prove returns the proofs that a full plan gives, for the next [Evidence]. The plan must be of the configuration, the inputs and the
// state of the scope's request, which must have Pending. Nobody can learn anything from the proofs without that state.
func (s *Scope) Prove(full *plan.Plan) ([]byte, error) {
	if full == nil || s.request.Pending == nil {
		return nil, diag.Errorf(diag.Usage, "proofs need a plan, and a scope of what is pending")
	}
	if complete, isKnown := full.Complete(); full.MayBeErrored() || isKnown && !complete {
		return nil, diag.Errorf(diag.Unproven, "only a full plan that has succeeded gives proofs")
	}
	shown := proof.Of(full, target.NewSet(target.Address{}))
	shown.Engine = proof.Engine(s.request.Pending.Engine, s.graph, s.request.Pending.Environment)
	at, _ := time.Parse(time.RFC3339, full.Timestamp()) // without it, any other verdict is the later one
	return proof.Segment(s.model.Prove(shown), at), nil
}
