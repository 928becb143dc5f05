package planner

import (
	"context"

	"github.com/tfclosure/tfclosure/closure/runner/request"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// Request is what the runner has been asked. Its variables have gone into the setup.
type Request = request.Request

func selectsPart(q Request) bool {
	hasPatterns := len(q.TargetPatterns)+len(q.ExcludePatterns) > 0
	return hasPatterns || q.Targets.Len() > 0 || q.Excludes.Len() > 0 || len(q.Files) > 0 || q.ChangedSince != "" || q.Changed != nil
}

// IsNative reports whether the engine's own full plan will do.
func IsNative(q Request) bool { return q.All && !q.Save && !selectsPart(q) }

// CheckModes refuses a request that the engine cannot plan.
func (p Planner) CheckModes(ctx context.Context) error {
	q := p.Request
	switch {
	case countSet(q.NoRefresh, q.RefreshOnly, q.MinimalRefresh) > 1:
		return diag.Errorf(diag.Usage, "only one of %s, %s and %s can be given", remedy.NoRefresh, remedy.RefreshOnly, remedy.MinimalRefresh)
	case countSet(q.Destroy, q.Replace.Len() > 0, q.RefreshOnly) > 1:
		return diag.Errorf(diag.Usage, "only one of %s, %s and %s can be given", remedy.Destroy, remedy.Replace, remedy.RefreshOnly)
	case p.Setup.NoEngine != nil:
		return p.Setup.NoEngine
	case !q.MinimalRefresh:
		return nil
	}
	e := p.Setup.Engine
	version, err := e.Version(ctx)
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
