package policy

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Finding is one rule's verdict on one object, or on the plan as a whole.
type Finding struct {
	Rule      string        `json:"rule"`
	Effect    Effect        `json:"effect"`
	Approvals int           `json:"approvals,omitempty"`
	Object    target.Object `json:"object,omitzero"`   // zero for the plan as a whole
	Reason    string        `json:"reason,omitempty"`  // what matched; the wording may change
	Message   string        `json:"message,omitempty"` // the rule's own
	Range     diag.Range    `json:"range,omitzero"`    // where the rule is written
	// Attribute is the one that a condition reads first, or that forces a replacement. A custom check may set it.
	Attribute plan.Path `json:"attribute,omitzero"`
	// ObjectRange is where the resource is declared, and AttributeRange where it sets the attribute.
	// They are known for a plan from [plan.Plan.WithGraph].
	ObjectRange    diag.Range `json:"object_range,omitzero"`
	AttributeRange diag.Range `json:"attribute_range,omitzero"`
}

// String returns the object, the reason, the message and the rule.
func (f Finding) String() string {
	parts := slices.DeleteFunc([]string{f.Object.String(), f.Reason, f.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ") + " (rule " + f.Rule + ")"
}

// Result is a policy's verdict on a plan. The zero Result is a denial.
type Result struct {
	judged   bool
	findings []Finding
}

func (r *Result) add(f Finding) {
	if f.Effect == RequireApproval {
		f.Approvals = max(f.Approvals, 1)
	} else {
		f.Approvals = 0
	}
	r.findings = append(r.findings, f)
}

// join adds the findings of another policy, except those that both have, such as built-in ones.
func (r *Result) join(other Result) {
	known := make(map[Finding]bool, len(r.findings))
	for _, f := range r.findings {
		known[f] = true
	}
	for _, f := range other.findings {
		if !known[f] {
			r.findings = append(r.findings, f)
		}
	}
	r.judged = r.judged && other.judged
}

// mergeFrom leaves one finding for each rule among those from first on.
func (r *Result) mergeFrom(first int) {
	kept := r.findings[:first]
	for _, f := range r.findings[first:] {
		if i := slices.IndexFunc(kept[first:], func(k Finding) bool { return k.Rule == f.Rule }); i >= 0 {
			kept[first+i].Reason += ", and " + f.Reason
		} else {
			kept = append(kept, f)
		}
	}
	r.findings = kept
}

// Approvals returns how many approvals the plan needs: the most that any finding asks for.
func (r Result) Approvals() (n int) {
	for _, f := range r.findings {
		n = max(n, f.Approvals)
	}
	return n
}

// Effect returns the strictest effect among the findings. A gate should use
// [Result.Err], which also counts approvals.
func (r Result) Effect() Effect {
	switch {
	case !r.judged, slices.ContainsFunc(r.findings, func(f Finding) bool { return f.Effect == Deny }):
		return Deny
	case r.Approvals() > 0:
		return RequireApproval
	}
	return Allow
}

// Findings yields every match of every rule, those that allow included.
func (r Result) Findings() iter.Seq[Finding] { return slices.Values(r.findings) }

// Err is nil if the plan may be applied with the given number of approvals.
// Otherwise it has a [diag.PolicyDenied] or [diag.NeedsApproval] for each
// finding that stands in the way.
func (r Result) Err(approvals int) error {
	var errs []error
	for _, f := range r.findings {
		var d diag.Diagnostic
		switch {
		case f.Effect == Deny:
			d = diag.Errorf(diag.PolicyDenied, "denied: %s", f)
		case f.Effect == RequireApproval && f.Approvals > approvals:
			d = diag.Errorf(diag.NeedsApproval, "has %d of %d approvals: %s", approvals, f.Approvals, f)
		default:
			continue
		}
		errs = append(errs, d.At(f.Range).About(f.Object))
	}
	if len(errs) == 0 && !r.judged {
		return diag.Errorf(diag.PolicyDenied, "denied: no policy was evaluated")
	}
	return errors.Join(errs...)
}

// MarshalJSON writes the effect, the approvals and the findings.
func (r Result) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Effect    Effect    `json:"effect"`
		Approvals int       `json:"approvals"`
		Findings  []Finding `json:"findings"`
	}{r.Effect(), r.Approvals(), append([]Finding{}, r.findings...)})
}
