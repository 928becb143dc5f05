package report_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/report"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func render(t *testing.T, d report.Document) (terminal, markdown, inJSON string) {
	var a, b, c strings.Builder
	require.NoError(t, report.Terminal(&a, d, report.TerminalOptions{}))
	require.NoError(t, report.Markdown(&b, d, 0))
	require.NoError(t, report.JSON(&c, d))
	return a.String(), b.String(), c.String()
}

func TestEveryPartInEveryForm(t *testing.T) {
	p := Parse(t, File(t, "shop.json"))
	d := report.FromPlan(p, report.Options{})
	d.Scope = &report.Scope{Write: []string{"terraform_data.app"}, Widened: []report.Widening{{Address: "terraform_data.network", Reason: "it has a pending change"}}}
	d.Policy = new((&policy.Policy{Limits: []policy.Limit{{Name: "none", Measure: policy.Destroys}}}).Evaluate(p))
	d.Parity = new(parity.Compare(p, Of(t), nil))
	d.Diagnostics = diag.List{diag.Warningf(diag.Failed, "a warning").At(diag.Range{File: "main.tf", Line: 3}).WithFix("a fix")}
	terminal, markdown, inJSON := render(t, d)
	for name, got := range map[string]string{"testdata/shop.txt": terminal, "testdata/shop.md": markdown, "testdata/shop-1.0.json": inJSON} {
		if *update {
			require.NoError(t, os.WriteFile(name, []byte(got), 0o644))
		}
		want, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
		assert.NotContains(t, got, "example-password")
	}
}

func TestNoOpWithALargeScope(t *testing.T) {
	d := report.FromPlan(Of(t, Changes(Entry("a.b", "no-op"))), report.Options{})
	d.Scope = &report.Scope{}
	for i := range 5000 {
		d.Scope.Write = append(d.Scope.Write, fmt.Sprint("a.r", i))
	}
	terminal, markdown, inJSON := render(t, d)
	assert.Contains(t, terminal, "No changes.")
	assert.Contains(t, terminal, "and 4980 more")
	assert.True(t, strings.HasPrefix(markdown, "**No changes."))
	assert.Contains(t, inJSON, `"changes": []`)

	_, _, inJSON = render(t, report.New())
	assert.JSONEq(t, `{"format_version":"1.0","diagnostics":[]}`, inJSON)
}

func TestErroredPlanSaysSoFirst(t *testing.T) {
	terminal, markdown, inJSON := render(t, report.FromPlan(Of(t, `"errored":true`), report.Options{}))
	assert.True(t, strings.HasPrefix(terminal, "THIS PLAN IS ERRORED"))
	assert.True(t, strings.HasPrefix(markdown, "> [!CAUTION]"))
	assert.Contains(t, inJSON, `"errored": true`)
	assert.NotContains(t, terminal+markdown, "No changes")
}

func TestBudgetKeepsDestroysFirst(t *testing.T) {
	var entries []string
	for i := range 3000 {
		entries = append(entries, Entry(fmt.Sprintf("a.r[%d]", i), map[bool]string{true: "delete", false: "create"}[i >= 2950]))
	}
	d := report.FromPlan(Of(t, Changes(entries...)), report.Options{})
	for budget := report.MinBudget; budget <= report.DefaultBudget; budget += 1 + budget/7 {
		var out strings.Builder
		require.NoError(t, report.Markdown(&out, d, budget))
		text := out.String()
		assert.LessOrEqual(t, len(text), budget)
		assert.Contains(t, text, "It destroys 50 objects")
		assert.Contains(t, text, "Shortened to fit")
		assert.Contains(t, text, "a.r[2950]: delete")
		if strings.Contains(text, ": create") {
			assert.Equal(t, 50, strings.Count(text, ": delete"))
		}
	}
	assert.ErrorIs(t, report.Markdown(&strings.Builder{}, d, 10), diag.Usage)
}

func TestTextStaysText(t *testing.T) {
	d := report.FromPlan(Of(t, Changes(Entry("a.b[\"` <b>@all\"]", "update", `"before":{"x":"\u009b2J"}`, `"after":{"x":"\u202e"}`)),
		`"output_changes":{"o\n# title\u001b[2J":{"actions":["create"]}}`), report.Options{})
	terminal, markdown, _ := render(t, d)
	assert.NotRegexp(t, "[\x1b\u009b\u202e]|\n# title", terminal+markdown)
	assert.Contains(t, markdown, "- `` ~ a.b[\"` <b>@all\"]: update ``\n")

	var coloured strings.Builder
	require.NoError(t, report.Terminal(&coloured, d, report.TerminalOptions{Color: true}))
	assert.Contains(t, coloured.String(), "\x1b[33m")
	unset := func(string) string { return "" }
	noColor := func(name string) string { return map[string]string{"NO_COLOR": "1"}[name] }
	assert.Equal(t, []bool{true, false, false}, []bool{report.UseColor(true, unset), report.UseColor(false, unset), report.UseColor(true, noColor)})
}

func TestCorpusRenders(t *testing.T) {
	Corpus(t, "plans", func(t *testing.T, data []byte) {
		d := report.FromPlan(Parse(t, data), report.Options{})
		terminal, markdown, inJSON := render(t, d)
		assert.True(t, json.Valid([]byte(inJSON)))
		assert.LessOrEqual(t, len(markdown), report.DefaultBudget)
		for _, c := range d.Changes {
			assert.Contains(t, terminal, c.String())
		}
	})
}
