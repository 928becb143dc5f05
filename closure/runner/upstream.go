package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/uses"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// checkUpstream refuses a saved plan if an output of another state has changed that it has read.
// The engine reads them again, since only it can reach every backend and decrypt what it holds.
func (r *run) checkUpstream(ctx context.Context, tree *config.Tree, c candidate) error {
	spec := c.saved.Spec
	if c.justPlanned || !slices.ContainsFunc(spec.Resources, readsState) {
		return nil
	}
	then, err := upstreamOutputs(c.saved.PlanJSON)
	maps.DeleteFunc(then, func(address target.Address, _ map[string]any) bool {
		_, isDeferred := c.plan.Change(target.Object{Address: address})
		return isDeferred || !slices.Contains(spec.Resources, address.Block()) || !spec.Read.Contains(address) && !spec.Write.Contains(address)
	})
	if err != nil || len(then) == 0 {
		return err
	}
	if err := c.saved.CheckRenewed(r.setup); err != nil {
		return err
	}
	sources := target.NewSet(slices.Collect(maps.Keys(then))...)
	r.report.step(Planning, "Reading the outputs of other states again")
	q := Request{Targets: sources, Options: closure.Options{AllowMissing: true, Unsafe: spec.Options.Unsafe}, NoRefresh: c.saved.NoRefresh, Save: true}
	fresh, err := r.planAgain(ctx, c, r.planner(q, reporter{}), nil)
	if err != nil {
		return err
	}
	now, err := upstreamOutputs(fresh.Files.PlanJSON)
	if err != nil {
		return err
	}
	for address := range sources.All() {
		if _, isDeferred := fresh.Plan.Change(target.Object{Address: address}); isDeferred {
			return diag.Errorf(diag.StaleSpec, "the plan is stale: what %s depends on has changed", address).WithFix("plan again")
		}
		for _, name := range differingOutputs(then[address], now[address]) {
			if isRead(tree, spec, address, name) {
				return diag.Errorf(diag.StaleSpec, "the plan is stale: the output %s has changed, which it reads through %s", name, address).WithFix("plan again")
			}
		}
	}
	return nil
}

func readsState(b target.Block) bool {
	typ, _, _ := strings.Cut(b.Name(), ".")
	return b.Kind() == target.Data && (typ == "terraform_remote_state" || typ == "tfe_outputs")
}

// stateModule is a module in the prior state of a plan's JSON, which holds the data sources that the plan has read.
type stateModule struct {
	Resources []struct {
		Address target.Address  `json:"address"`
		Values  json.RawMessage `json:"values"`
	} `json:"resources"`
	Children []stateModule `json:"child_modules"`
}

// upstreamOutputs returns the outputs that each data source has found.
func upstreamOutputs(planJSON []byte) (map[target.Address]map[string]any, error) {
	var document struct {
		Prior struct {
			Values struct {
				Root stateModule `json:"root_module"`
			} `json:"values"`
		} `json:"prior_state"`
	}
	err := json.Unmarshal(planJSON, &document)
	found := map[target.Address]map[string]any{}
	for pending := []stateModule{document.Prior.Values.Root}; len(pending) > 0; pending = append(pending[1:], pending[0].Children...) {
		for _, resource := range pending[0].Resources {
			if !readsState(resource.Address.Block()) {
				continue
			}
			var attributes struct{ Outputs, Values map[string]any } // the second is that of tfe_outputs
			decoder := json.NewDecoder(bytes.NewReader(resource.Values))
			decoder.UseNumber()
			err = cmp.Or(err, decoder.Decode(&attributes))
			found[resource.Address] = attributes.Outputs
			if attributes.Outputs == nil {
				found[resource.Address] = attributes.Values
			}
		}
	}
	if err != nil {
		return nil, diag.Errorf(diag.InvalidPlan, "the outputs of other states cannot be read from the plan")
	}
	return found, nil
}

func differingOutputs(then, now map[string]any) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(then)), maps.Keys(now))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return reflect.DeepEqual(then[name], now[name]) })
}

// isRead reports whether something in the plan's slice may read an output through a data source.
func isRead(tree *config.Tree, spec *closure.Spec, source target.Address, output string) bool {
	planned := slices.Concat(spec.Resources, spec.Validation)
	for node := range tree.Graph.Nodes(target.Output, target.Import) {
		if node.Block.Module().IsRoot() {
			planned = append(planned, node.Block)
		}
	}
	for edge := range tree.Graph.Upstream(planned...) {
		planned = append(planned, edge.To)
	}
	node, _ := tree.Graph.Node(source.Block())
	finder := uses.Finder{Tree: tree, Source: values.Of(tree, values.Given{})}
	return slices.ContainsFunc(finder.Readers(node), func(by uses.Reader) bool {
		return (by.Output == "" || by.Output == output) && slices.Contains(planned, by.Block)
	})
}
