package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/report"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func verbose(t *testing.T, d report.Document) string {
	var out strings.Builder
	require.NoError(t, report.Terminal(&out, d, report.TerminalOptions{Full: true}))
	return out.String()
}

func of(t *testing.T, properties ...string) report.Document {
	return report.FromPlan(Of(t, properties...), report.Options{})
}

func TestReplacementShowsWhatMatters(t *testing.T) {
	values := []string{
		`"before":{"arn":"x","id":"y","zone":"a","off":false,"tags":{},"name":"","on":true,"size":0}`,
		`"after":{"zone":"b","off":null,"tags":null,"name":null,"on":null,"size":8}`, `"after_unknown":{"arn":true,"id":true}`,
	}
	d := of(t, Changes(Entry("a.b", "delete,create", append(values, `"replace_paths":[["zone"],["name"]]`)...)))
	terminal, markdown, inJSON := render(t, d)
	assert.Contains(t, terminal, `then create)
        name: "" -> null (forces replacement)
        zone: "a" -> "b" (forces replacement)
        on: true -> null
        size: 0 -> 8
        2 other attributes will be known after apply

`)
	assert.Contains(t, markdown, "8`\n  - 2 other attributes will be known after apply\n")
	for _, path := range []string{"arn", "off", "tags"} {
		assert.Contains(t, verbose(t, d), " "+path+": ")
		assert.Contains(t, inJSON, `"path": "`+path+`"`)
	}
	for _, actions := range []string{"update", "delete,create"} { // here each may be the cause
		terminal, _, _ = render(t, of(t, Changes(Entry("a.b", actions, values...))))
		assert.Contains(t, terminal, "off: false -> null")
		assert.Contains(t, terminal, `arn: "x" -> (known after apply)`)
	}
}

func TestLongStringsShowWhereTheyDiffer(t *testing.T) {
	pad := strings.Repeat("x", 100)
	for _, test := range [][3]string{
		{`{"Sid":"` + pad + `","Action":["get"]}`, `{"Sid":"` + pad + `","Action":["get","put"]}`, `p.Action[1]: (absent) -> "put"`},
		{`{"a": 1}`, `{"a":1}`, "p: the same JSON, formatted differently"},
		{pad + "old" + pad, pad + "new" + pad, fmt.Sprintf("p: …%[1]sold%[1]s… -> …%[1]snew%[1]s…", pad[:20])},
		{"key=hush-old", "key=hush-new", `p: a sensitive part of "key=(sensitive value)" changes`},
		{`{"key":"hush-old"}`, `{"key":"hush-new"}`, "p: (sensitive value) -> (sensitive value)"},
	} {
		d := of(t, Changes(Entry("a.b", "update", fmt.Sprintf(`"before":{"p":%q}`, test[0]), fmt.Sprintf(`"after":{"p":%q}`, test[1])),
			Entry("a.secret", "no-op", `"after":["hush-old","hush-new"]`, `"after_sensitive":true`)))
		terminal, markdown, inJSON := render(t, d)
		assert.Contains(t, terminal, "  "+test[2]+"\n")
		assert.Contains(t, markdown, "`"+test[2]+"`")
		assert.Contains(t, inJSON, `"path": "p"`)
		assert.NotContains(t, terminal+markdown+inJSON+verbose(t, d), "hush")
	}
}

var drift = Drift(Entry("a.quiet", "update", `"before":{"n":1}`, `"after":{"n":2}`),
	Entry("a.b", "update", `"before":{"size":1,"seen":1}`, `"after":{"size":2,"seen":2}`))

func TestPlanShowsRelevantDrift(t *testing.T) {
	d := of(t, drift, Changes(Entry("a.b", "update", `"before":{"size":2}`, `"after":{"size":1}`)))
	terminal, markdown, inJSON := render(t, d)
	for _, text := range []string{terminal, markdown} {
		assert.Contains(t, text, "size: 1 -> 2")
		assert.Contains(t, text, "1 more object changed outside the engine, without affecting this plan")
		assert.NotRegexp(t, "a.quiet|seen", text)
	}
	assert.Regexp(t, "(?s)seen.*a.quiet", verbose(t, d))
	assert.Regexp(t, "(?s)a.quiet.*seen", inJSON)
}

func TestDriftView(t *testing.T) {
	d := of(t, drift, `"output_changes":{"o":{"actions":["update"]}}`)
	d.Scope, d.DriftView = &report.Scope{Write: []string{"*"}}, true
	terminal, markdown, inJSON := render(t, d)
	assert.Regexp(t, `(?s)^Changed outside the engine \(2\).*a.quiet.*Drift: 2 objects changed outside the engine.*--refresh-only`, terminal)
	assert.NotRegexp(t, "scope|Outputs|No changes", terminal+markdown)
	assert.Contains(t, inJSON, `"scope"`)

	terminal, _, _ = render(t, of(t, drift)) // a refresh-only plan, in any command
	assert.Regexp(t, "(?s)a.quiet.*Drift: 2 objects", terminal)
	for property, want := range map[string]string{`"errored":false`: "^No drift.\n$", `"errored":true`: "^THIS PLAN IS ERRORED[^D]*$"} {
		d = of(t, property)
		d.DriftView = true
		terminal, _, _ = render(t, d)
		assert.Regexp(t, want, terminal)
	}
}

func chain(t *testing.T, kind graph.EdgeKind, names ...string) (path graph.Path) {
	var blocks []target.Block
	for i, name := range names {
		block, err := target.ParseBlock(name)
		require.NoError(t, err)
		if blocks = append(blocks, block); i > 0 {
			path = append(path, graph.Edge{From: blocks[i-1], To: block, Kind: kind, Range: diag.Range{File: "main.tf", Line: i}})
		}
	}
	return path
}

func TestScopeGivesShortReasons(t *testing.T) {
	chains := map[string]graph.Path{
		"a.vpc":      chain(t, graph.Reference, "module.m.a.b", "module.m.var.net", "local.net", "a.vpc"),
		"a.key":      chain(t, graph.Reference, "module.m.a.b", "local.net", "a.vpc", "a.key"),
		"a.first":    chain(t, graph.DependsOn, "a.vpc", "a.first"),
		"a.after[0]": chain(t, graph.Reference, "a.after", "module.m.output.id", "module.m.a.b"),
		"a.old":      chain(t, graph.State, "a.old", "module.m.a.b"),
	}
	d := report.New(diag.Notef(diag.Failed, "a note"))
	d.Scope = &report.Scope{
		Write: []string{"module.m", "a.after[0]", "a.old"}, Read: []string{"a.first", "a.key", "a.vpc"},
		Validation: []string{"local.net", "module.m.var.net"}, StaleDependents: []string{"a.left"},
		Why: func(member string) (string, graph.Path) { return "it is targeted", chains[member] },
	}
	terminal, markdown, inJSON := render(t, d)
	assert.Equal(t, `Writable scope: what this run may change, not what it will (3)
  module.m    it is targeted
  a.after[0]  reads module.m.a.b, via module.m.output.id
  a.old       depends on module.m.a.b, as recorded in the state

Read only (3)
  a.first  needed by a.vpc, by depends_on (main.tf:1)
  a.key    read by a.vpc (main.tf:3)
  a.vpc    read by module.m.a.b, via local.net

Loaded for validation: 2 blocks (--verbose lists all)

Dependents that may be left stale (1)
  a.left

note: a note [failed]
`, terminal)
	assert.Contains(t, verbose(t, d), "\n      module.m.a.b (main.tf:1) -> module.m.var.net (main.tf:2) -> local.net (main.tf:3) -> a.vpc\n")
	assert.Contains(t, verbose(t, d), "Loaded for validation (2)\n  local.net")
	assert.Regexp(t, "(?s)a note.*<details><summary>Read only \\(3\\)</summary>\n\n- `a.first: needed by.*</details>", markdown)
	assert.Contains(t, inJSON, `"module.m.var.net"`)

	d = of(t)
	d.Scope = &report.Scope{Write: []string{"*"}}
	terminal, markdown, inJSON = render(t, d)
	assert.Equal(t, "Writable scope: everything\n\nNo changes. This plan creates, updates and destroys nothing.\n", terminal)
	assert.Contains(t, markdown, "Writable scope: everything.")
	assert.Contains(t, inJSON, `"*"`)
}

func TestFoldedScopeKeepsToTheBudget(t *testing.T) {
	d := of(t, drift, Changes(Entry("a.c", "create")))
	d.Scope = &report.Scope{}
	for i := range 40 {
		d.Scope.Write, d.Scope.Read = append(d.Scope.Write, fmt.Sprint("a.written", i)), append(d.Scope.Read, fmt.Sprint("a.read", i))
	}
	for budget := report.MinBudget; budget < 2000; budget += 7 {
		var out strings.Builder
		require.NoError(t, report.Markdown(&out, d, budget))
		assert.LessOrEqual(t, out.Len(), budget)
		assert.Equal(t, strings.Count(out.String(), "<details>"), strings.Count(out.String(), "</details>"))
	}
}

func TestCascadeIsDrawnAsATree(t *testing.T) {
	d := of(t)
	d.Cascades = []plan.Cascade{{Size: 5}}
	for i, depth := range []int{0, 1, 2, 2, 1, 2} {
		step := plan.Step{Address: target.MustParse(fmt.Sprint("a.r", i)), Action: plan.Update, Depth: depth, Link: plan.Link{Proven: true}}
		d.Cascades[0].Steps = append(d.Cascades[0].Steps, step)
	}
	terminal, _, _ := render(t, d)
	assert.Contains(t, terminal, `
  ~ a.r0
  ├─ ~ a.r1
  │  ├─ ~ a.r2
  │  └─ ~ a.r3
  └─ ~ a.r4
     └─ ~ a.r5
`)
}
