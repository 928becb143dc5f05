package planner

import (
	"github.com/tfclosure/tfclosure/closure/runner/request"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// Request is what the runner has been asked. Its variables have gone into the setup.
type Request = request.Request

func selectsPart(q Request) bool {
	hasPatterns := len(q.TargetPatterns)+len(q.ExcludePatterns) > 0
	return hasPatterns || q.Targets.Len() > 0 || q.Excludes.Len() > 0 || len(q.Files) > 0 || q.Changed != nil || IsByEvidence(q)
}

// IsByEvidence reports whether a request selects all that could change.
func IsByEvidence(q Request) bool { return q.Pending || q.ChangedSince != "" }

// HasEveryChange reports whether the plan of a request leaves out only what is unchanged.
func HasEveryChange(q Request) bool { return IsByEvidence(q) && !q.RefreshOnly }

// IsNative reports whether the engine's own full plan will do.
func IsNative(q Request) bool { return q.All && !q.Save && !selectsPart(q) }

// CheckModes refuses a request that the engine cannot plan.
func (p Planner) CheckModes() error {
	q := p.Request
	switch {
	case countSet(q.NoRefresh, q.RefreshOnly, q.MinimalRefresh) > 1:
		return diag.Errorf(diag.Usage, "only one of %s, %s and %s can be given", remedy.NoRefresh, remedy.RefreshOnly, remedy.MinimalRefresh)
	case countSet(q.Destroy, q.Replace.Len() > 0, q.RefreshOnly) > 1:
		return diag.Errorf(diag.Usage, "only one of %s, %s and %s can be given", remedy.Destroy, remedy.Replace, remedy.RefreshOnly)
	case q.Pending && q.ChangedSince != "", q.Pending && q.RefreshOnly:
		return diag.Errorf(diag.Usage, "only one of %s, %s and %s can be given", remedy.Pending, remedy.Changed, remedy.RefreshOnly)
	case q.Shard != request.Shard{} && (!p.SeeksDrift || !q.All || q.Shard.Index < 1 || q.Shard.Index > q.Shard.Count):
		return diag.Errorf(diag.Usage, "a shard is the I-th of N, counted from 1, of a drift run without a selection")
	case p.Setup.Engine.NotFound != nil:
		return p.Setup.Engine.NotFound
	case !q.MinimalRefresh:
		return nil
	}
	e := p.Setup.Engine
	version, err := p.Setup.EngineVersion()
	if err != nil {
		return err
	}
	if e.OpenTofu || !engine.AtLeast(version, "1.17") {
		return diag.Errorf(diag.Usage, "%s needs Terraform 1.17 or later, and this is %s %s", remedy.MinimalRefresh, e.Name(), version).WithFix("do without it")
	}
	return nil
}

func countSet(flags ...bool) int {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count
}
