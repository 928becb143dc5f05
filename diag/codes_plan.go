package diag

// Codes for plans and policies.
const (
	InvalidPlan     Code = "invalid-plan"     // truncated, malformed, or several documents
	NotAPlan        Code = "not-a-plan"       // a state, an event stream, text for people, or nothing
	BinaryPlan      Code = "binary-plan"      // a saved plan, which an engine must convert
	UnsupportedPlan Code = "unsupported-plan" // a major format version that is not known
	InvalidPattern  Code = "invalid-pattern"  // an address pattern or an attribute path
	InvalidPolicy   Code = "invalid-policy"   // a policy file or value that cannot be used
	PolicyDenied    Code = "policy-denied"    // a policy denies the plan
	NeedsApproval   Code = "needs-approval"   // a policy wants more approvals than were given
	PlansDiffer     Code = "plans-differ"     // two plans that should agree do not
	PlanNotNoOp     Code = "plan-not-no-op"   // a plan that should do nothing does something
)
