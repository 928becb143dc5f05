package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// restoreMoves gives a destroy plan its previous addresses. The engines lose them in the refresh
// that comes first, and a policy would then miss an object that it protects under its name in the state.
func (r *run) restoreMoves(ctx context.Context, in workspace.Inputs, outcome *planner.Outcome) (err error) {
	if in.Tree == nil {
		return nil
	}
	if in.State == nil { // a native plan has not read it
		if in.State, err = r.setup.ReadState(ctx); err != nil || in.State == nil {
			return err
		}
	}
	origins := map[target.Address]target.Address{}
	for _, route := range moves.Routes(in.Tree.Graph, in.State) {
		origins[route.End()] = route[0]
	}
	if len(origins) == 0 {
		return nil
	}
	var text bytes.Buffer
	_, _ = outcome.Plan.WriteTo(&text) // a buffer does not fail
	restored, err := plan.Parse(withOrigins(text.Bytes(), origins))
	if err != nil {
		return err
	}
	outcome.Plan = restored.WithGraph(outcome.Plan.Graph())
	if outcome.Files != nil {
		outcome.Files.PlanJSON = withOrigins(outcome.Files.PlanJSON, origins)
	}
	return nil
}

// withOrigins adds previous_address to the changes that have an origin, and do not name it.
func withOrigins(planJSON []byte, origins map[target.Address]target.Address) (edited []byte) {
	copied, in := 0, jsonscan.New(planJSON)
	for section := range in.Object() {
		if string(section) != "resource_changes" {
			continue
		}
		for range in.Array() {
			var change struct {
				Address  target.Address
				Previous string `json:"previous_address"`
			}
			_ = json.Unmarshal(in.Skip(), &change) // it has been parsed as a plan
			if origin, moved := origins[change.Address]; moved && change.Previous == "" {
				name, _ := json.Marshal(origin) // an address always encodes
				brace := in.Offset() - 1
				edited = fmt.Appendf(edited, `%s,"previous_address":%s`, planJSON[copied:brace], name)
				copied = brace
			}
		}
	}
	return append(edited, planJSON[copied:]...)
}
