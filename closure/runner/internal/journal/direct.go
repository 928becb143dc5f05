package journal

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/state"
)

// VariablesFor returns the options with which the engine makes the plan again, and then applies that. Their files go into dir.
func (s *Saved) VariablesFor(e engine.Engine, version, dir string) (forPlan, forApply []string, err error) {
	for i, v := range s.Values {
		if v.File != "" {
			v.File = filepath.Join(dir, fmt.Sprintf("plan-%d-%s", i, filepath.Base(v.File)))
			if err := os.WriteFile(v.File, []byte(v.Value), 0o600); err != nil {
				return nil, nil, err
			}
		}
		forPlan = append(forPlan, v.Argument())
	}
	forApply, err = s.variableArguments(e, version, dir)
	return forPlan, forApply, err
}

// WorkUpTo returns what has become of the plan's slice, after the engine has applied it to the real state.
func (s *Saved) WorkUpTo(latest *state.State) Work {
	base, _ := parseState(s.Base) // the plan was made from it
	refreshed, _ := parseState(Refreshed(s.Plan, s.Base))
	return Work{Spec: s.Spec, Base: base, Refreshed: refreshed, Result: latest.Slice(s.Spec.Write.Union(s.Spec.Read), outputsOf(s.Spec)...)}
}
