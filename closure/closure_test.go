package closure_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const stack = `resource "t" "vpc" {}
locals { vpc = t.vpc.id }
resource "t" "node" {
  count = 2
  vpc   = local.vpc
}
resource "t" "lb" { nodes = t.node[*].id }
resource "t" "dns" {
  lb = t.lb.id
  lifecycle { create_before_destroy = true }
}
module "svc" {
  source   = "./svc"
  for_each = toset(["a", "b"])
  vpc      = local.vpc
}
resource "t" "renamed" {}
moved {
  from = t.old
  to   = t.renamed
}
resource "t" "late" { for_each = toset([local.vpc]) }
output "url" { value = t.dns.name }
output "vpc" { value = local.vpc }
`

func stackGraph() *graph.Graph {
	cfg, err := tfconfig.Load(fstest.MapFS{
		"main.tf":     {Data: []byte(stack)},
		"svc/main.tf": {Data: []byte("variable \"vpc\" {}\nresource \"t\" \"db\" { vpc = var.vpc }\nresource \"t\" \"app\" { db = t.db.id }")},
	}, ".", nil)
	if err != nil {
		panic(err)
	}
	return cfg.Graph()
}

// stackState takes lines of an address and its dependencies.
func stackState(t *testing.T) *state.State {
	var resources []string
	for _, line := range []string{
		"t.vpc", "t.node[0] t.vpc", "t.lb t.node t.vpc", "t.dns t.lb t.node t.vpc", "t.old",
		`module.svc["a"].t.db t.vpc`, `module.svc["a"].t.app module.svc.t.db t.vpc`,
		`module.svc["b"].t.db t.vpc`, `module.svc["b"].t.app module.svc.t.db t.vpc`,
	} {
		words := strings.Fields(line)
		address, key := target.MustParse(words[0]), ""
		if index, ok := address.Last().Key.AsInt(); ok {
			key = fmt.Sprintf(`"index_key": %d,`, index)
		}
		resources = append(resources, fmt.Sprintf(`{"module": %q, "mode": "managed", "type": "t", "name": %q, "instances": [{%s "dependencies": %s}]}`,
			address.Parent(), address.Last().Name, key, strings.ReplaceAll(fmt.Sprintf("%q", words[1:]), " ", ",")))
	}
	s, err := state.Parse([]byte(`{"version": 4, "resources": [` + strings.Join(resources, ",") + `]}`))
	require.NoError(t, err)
	return s
}

func selectors(texts ...string) target.Set {
	set, err := target.ParseSet(texts...)
	if err != nil {
		panic(err)
	}
	return set
}

func computeOnStack(t *testing.T, request closure.Request) (*closure.Scope, error) {
	request.Config, request.State = stackGraph(), stackState(t)
	return closure.Compute(t.Context(), request)
}

func TestWriteAndReadSets(t *testing.T) {
	for name, c := range map[string]struct {
		closure.Request
		write, read string
	}{
		"dependencies are read":   {closure.Request{Targets: selectors("t.lb")}, "t.lb", "t.node, t.vpc"},
		"a module instance":       {closure.Request{Targets: selectors(`module.svc["a"]`)}, `module.svc["a"]`, "t.vpc"},
		"a future key":            {closure.Request{Targets: selectors("t.node[1]")}, "t.node[1]", "t.vpc"},
		"a narrowed dependency":   {closure.Request{Targets: selectors("t.lb", "t.node[0]")}, "t.lb, t.node", "t.vpc"},
		"unsafe keeps it narrow":  {closure.Request{Targets: selectors("t.lb", "t.node[0]"), Options: closure.Options{Unsafe: true}}, "t.lb, t.node[0]", "t.vpc"},
		"both ends of a move":     {closure.Request{Targets: selectors("t.renamed")}, "t.old, t.renamed", ""},
		"a replaced dependency":   {closure.Request{Targets: selectors("t.lb"), Options: closure.Options{Replace: selectors("t.vpc", "t.dns")}}, "t.lb, t.vpc", "t.node"},
		"dependents, by instance": {closure.Request{Targets: selectors(`module.svc["a"].t.db`, "t.lb"), Options: closure.Options{WithDependents: true}}, `t.dns, t.lb, module.svc["a"].t.app, module.svc["a"].t.db`, "t.node, t.vpc"},
		"destroy, by instance":    {closure.Request{Targets: selectors(`module.svc["a"].t.db`), Options: closure.Options{Destroy: true}}, `module.svc["a"].t.app, module.svc["a"].t.db`, "t.vpc"},
		"exclude":                 {closure.Request{Excludes: selectors("t.node", "module.svc", "t.old")}, "t.late, t.vpc", ""},
		"destroy all but":         {closure.Request{Excludes: selectors("t.lb", "module.svc"), Options: closure.Options{Destroy: true}}, "t.dns, t.old, t.renamed", "t.lb, t.node, t.vpc"},
		"an empty list, allowed":  {closure.Request{Targets: selectors("t.gone"), Options: closure.Options{AllowMissing: true}}, "", ""},
		"a changed argument": {
			closure.Request{Changed: &closure.Changes{Blocks: []target.Block{target.NewBlock(target.MustParse("module.svc"), target.Variable, "vpc")}}},
			"t.late, t.old, t.renamed, module.svc.t.app, module.svc.t.db", "t.dns, t.lb, t.node, t.vpc", // the state lacks t.late and the outputs
		},
	} {
		scope, err := computeOnStack(t, c.Request)
		require.NoError(t, err, name)
		assert.Equal(t, c.write, scope.Write().String(), name)
		assert.Equal(t, c.read, scope.Read().String(), name)
	}
}

func TestRefusalsNameTheWayOut(t *testing.T) {
	for want, c := range map[string]struct {
		closure.Request
		code diag.Code
	}{
		"did you mean t.node?":          {closure.Request{Targets: selectors("t.nod")}, diag.TargetNotFound},
		"module.svc.t.db?":              {closure.Request{Targets: selectors("t.db")}, diag.TargetNotFound},
		"'t.node[0]'?":                  {closure.Request{Targets: selectors(`t.node["0"]`)}, diag.TargetNotFound},
		"Options.AllowMissing":          {closure.Request{}, diag.TargetNotFound},
		"add t.old in Request.Targets":  {closure.Request{Targets: selectors("t.renamed"), Options: closure.Options{NoWiden: true}}, diag.WideningRefused},
		"do not mix":                    {closure.Request{Targets: selectors("t.lb"), Excludes: selectors("t.dns")}, diag.Usage},
		"combined with Options.Destroy": {closure.Request{Targets: selectors("t.lb"), Options: closure.Options{Destroy: true, Replace: selectors("t.lb")}}, diag.Usage},
	} {
		_, err := computeOnStack(t, c.Request)
		assert.ErrorIs(t, err, c.code, want)
		assert.ErrorContains(t, err, want)
	}
}

func planOf(t *testing.T, address, actions string) *plan.Plan {
	p, err := plan.Parse(fmt.Appendf(nil, `{"format_version": "1.2", "planned_values": {}, "resource_changes": [
		{"address": %q, "mode": "managed", "type": "t", "name": "x", "change": {"actions": [%s]}}]}`, address, actions))
	require.NoError(t, err)
	return p
}

func TestAPlanWidensTheScope(t *testing.T) {
	request := closure.Request{Targets: selectors("t.lb")}
	scope, err := computeOnStack(t, request)
	require.NoError(t, err)
	dependents, outputs := scope.Stale()
	assert.Equal(t, "t.dns [url]", fmt.Sprint(dependents, outputs))
	assert.Equal(t, []string{"vpc"}, slices.Collect(scope.Outputs()))

	wider, again, err := scope.Widen(t.Context(), planOf(t, "t.vpc", `"update"`))
	require.NoError(t, err)
	assert.False(t, again, "the slice is the same")
	why := wider.Why(target.MustParse("t.vpc"))
	assert.Equal(t, closure.PendingChange, why.Cause)
	assert.Equal(t, "t.lb (main.tf:7) -> t.node (main.tf:5) -> local.vpc (main.tf:2) -> t.vpc", why.Path.String())

	wider, again, err = scope.Widen(t.Context(), planOf(t, "t.lb", `"delete", "create"`))
	require.NoError(t, err)
	assert.True(t, again)
	assert.Equal(t, closure.CreateBeforeDestroy, wider.Why(target.MustParse("t.dns")).Cause)

	request.NoWiden = true
	scope, err = computeOnStack(t, request)
	require.NoError(t, err)
	_, _, err = scope.Widen(t.Context(), planOf(t, "t.vpc", `"update"`))
	assert.ErrorIs(t, err, diag.WideningRefused)
}

func TestChangedReservesOnlyWhatThePlanChanges(t *testing.T) {
	scope, err := computeOnStack(t, closure.Request{Changed: &closure.Changes{Blocks: []target.Block{target.NewBlock(target.Address{}, target.Local, "vpc")}}})
	require.NoError(t, err)
	assert.True(t, scope.Covers(target.MustParse("t.dns")))
	scope, again, err := scope.Widen(t.Context(), planOf(t, "t.node[0]", `"update"`))
	require.NoError(t, err)
	assert.False(t, again)
	assert.Equal(t, "t.node, t.old, t.renamed", scope.Write().String())
}

func TestFromAStateAlone(t *testing.T) {
	scope, err := closure.Compute(t.Context(), closure.Request{State: stackState(t), Targets: selectors("t.lb", `module.svc["a"]`)})
	require.NoError(t, err)
	assert.Equal(t, "t.node, t.vpc", scope.Read().String())
	assert.Equal(t, diag.Unproven, scope.Diagnostics()[0].Code)
}

func TestFirstStage(t *testing.T) {
	assert.Equal(t, "t.vpc", closure.FirstStage(stackGraph(), target.MustParse("t.late").Block()).String())
}

func chain(length int) *graph.Graph {
	var b graph.Builder
	link := func(i int) target.Block {
		return target.NewBlock(target.Address{}, target.Resource, fmt.Sprint("t.r", i))
	}
	for i := 1; i < length; i++ {
		b.Connect(graph.Edge{From: link(i), To: link(i - 1), Kind: graph.Reference})
	}
	return b.Graph()
}

func TestADeepChain(t *testing.T) {
	scope, err := closure.Compute(t.Context(), closure.Request{Config: chain(100_000), Targets: selectors("t.r99999")})
	require.NoError(t, err)
	assert.Equal(t, 99_999, scope.Read().Len())
	assert.Len(t, scope.Why(target.MustParse("t.r0")).Path, 99_999)
}

// BenchmarkCompute shows that the cost follows the closure, not the graph.
func BenchmarkCompute(b *testing.B) {
	for _, c := range []struct{ blocks, closure int }{{1000, 10}, {100_000, 10}, {100_000, 1000}, {100_000, 100_000}} {
		b.Run(fmt.Sprintf("blocks=%d/closure=%d", c.blocks, c.closure), func(b *testing.B) {
			request := closure.Request{Config: chain(c.blocks), Targets: selectors(fmt.Sprint("t.r", c.closure-1))}
			request.Config.Cycles() // found once for each graph
			for b.Loop() {
				_, err := closure.Compute(b.Context(), request)
				require.NoError(b, err)
			}
		})
	}
}

func ExampleCompute() {
	scope, _ := closure.Compute(context.Background(), closure.Request{Config: stackGraph(), Targets: selectors("t.node")})
	for address := range scope.Write().Union(scope.Read()).All() {
		fmt.Printf("%s: %s\n", address, scope.Why(address))
	}
	// Output:
	// t.node: it is targeted (main.tf:3)
	// t.vpc: something in the scope depends on it: t.node (main.tf:5) -> local.vpc (main.tf:2) -> t.vpc
}
