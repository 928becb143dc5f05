package report_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// forms is a report in every form.
type forms struct{ text, verbose, markdown, verboseMarkdown, json, sarif string }

func (f forms) all() string {
	return f.text + f.verbose + f.markdown + f.verboseMarkdown + f.json + f.sarif
}

func render(t *testing.T, r report.Report) forms {
	var out [6]strings.Builder
	require.NoError(t, r.WriteText(&out[0], report.TextOptions{}))
	require.NoError(t, r.WriteText(&out[1], report.TextOptions{Verbose: true}))
	require.NoError(t, r.WriteMarkdown(&out[2], report.MarkdownOptions{}))
	require.NoError(t, r.WriteMarkdown(&out[3], report.MarkdownOptions{Verbose: true}))
	require.NoError(t, r.WriteJSON(&out[4]))
	require.NoError(t, r.WriteSARIF(&out[5], report.SARIFOptions{}))
	return forms{out[0].String(), out[1].String(), out[2].String(), out[3].String(), out[4].String(), out[5].String()}
}

func of(t *testing.T, properties ...string) report.Report {
	return report.Report{Plan: Of(t, properties...)}
}

func setOf(t *testing.T, addresses ...string) target.Set {
	set, err := target.ParseSet(addresses...)
	require.NoError(t, err)
	return set
}

func specOf(t *testing.T, write ...string) *closure.Spec {
	return &closure.Spec{Write: setOf(t, write...)}
}

func load(t *testing.T, dir string, files map[string]string) *tfconfig.Config {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	config, err := tfconfig.Load(fsys, dir, nil)
	require.NoError(t, err)
	return config
}

func scopeOf(t *testing.T, source string, targets ...string) *closure.Scope {
	config := load(t, ".", map[string]string{"main.tf": source})
	scope, err := closure.Compute(t.Context(), closure.Request{Config: config.Graph(), Targets: setOf(t, targets...)})
	require.NoError(t, err)
	return scope
}

func shop(t *testing.T) report.Report {
	p := Parse(t, File(t, "shop.json"))
	scope, _, err := scopeOf(t, `
resource "terraform_data" "network" {}
resource "terraform_data" "database" { input = terraform_data.network.id }
resource "terraform_data" "app" { input = terraform_data.database.id }`, "terraform_data.app").Widen(t.Context(), p)
	require.NoError(t, err)
	return report.Report{
		Plan:        p,
		Scope:       scope,
		Policy:      new((&policy.Policy{Limits: []policy.Limit{{Name: "none", Measure: policy.Destroys}}}).Evaluate(p)),
		Parity:      new(parity.Compare(p, Of(t), nil)),
		Diagnostics: diag.List{diag.Warningf(diag.Failed, "a warning").At(diag.Range{File: "main.tf", Line: 3}).WithFix("a fix")},
		Command:     "tfclosure apply shop.bundle --confirm-scope",
	}
}

func TestEveryPartInEveryForm(t *testing.T) {
	forms := render(t, shop(t))
	for name, got := range map[string]string{"testdata/shop.txt": forms.text, "testdata/shop.md": forms.markdown, "testdata/shop-1.0.json": forms.json} {
		if *update {
			require.NoError(t, os.WriteFile(name, []byte(got), 0o644))
		}
		want, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
	}
	assert.NotContains(t, forms.all(), "example-password")
	marshaled, err := json.Marshal(shop(t))
	require.NoError(t, err)
	assert.JSONEq(t, forms.json, string(marshaled))
}

// released.json is what the first release printed for the same plan.
func TestJSONKeepsWhatWasReleased(t *testing.T) {
	text, err := os.ReadFile("testdata/released.json")
	require.NoError(t, err)
	var released, current map[string]any
	require.NoError(t, json.Unmarshal(text, &released))
	require.NoError(t, json.Unmarshal([]byte(render(t, shop(t)).json), &current))

	assert.Subset(t, current["scope"].(map[string]any)["write"], released["scope"].(map[string]any)["write"])
	current["scope"] = released["scope"]
	delete(current, "output_values")
	for _, change := range current["changes"].([]any) {
		delete(change.(map[string]any), "before")
	}
	assert.Equal(t, released, current)
}

func TestSummaryIsTheEngines(t *testing.T) {
	for actions, want := range map[string]string{
		"create":        "Plan: 1 to add, 0 to change, 0 to destroy.\n",
		"update":        "Plan: 0 to add, 1 to change, 0 to destroy.\n",
		"create,delete": "Plan: 1 to add, 0 to change, 1 to destroy.\n",
		"create,forget": "Plan: 1 to add, 0 to change, 0 to destroy.\nAlso: 1 to forget.\n",
		"explode":       "Plan: 0 to add, 0 to change, 0 to destroy.\nAlso: 1 unknown action.\n",
		"no-op":         "No changes. Your infrastructure matches the configuration.\n",
	} {
		assert.True(t, strings.HasSuffix("\n"+render(t, of(t, Changes(Entry("a.b", actions)))).text, "\n"+want), actions)
	}
	assert.JSONEq(t, `{"format_version":"1.0","diagnostics":[]}`, render(t, report.Report{}).json)
}

func TestErroredPlanSaysSoFirst(t *testing.T) {
	forms := render(t, of(t, `"errored":true`))
	assert.True(t, strings.HasPrefix(forms.text, "THIS PLAN IS ERRORED"))
	assert.True(t, strings.HasPrefix(forms.markdown, "> [!CAUTION]"))
	assert.Contains(t, forms.json, `"errored": true`)
	assert.NotRegexp(t, "No changes|Plan: ", forms.text+forms.markdown)
}

func TestScopeGivesShortReasons(t *testing.T) {
	forms := render(t, report.Report{Scope: scopeOf(t, `resource "a" "first" {}
resource "a" "key" {}
resource "a" "vpc" {
  key        = a.key.id
  depends_on = [a.first]
}
locals { net = a.vpc.id }
resource "a" "b" { net = local.net }
resource "a" "left" { b = a.b.id }`, "a.b")})
	assert.Regexp(t, `^Resources that this run may change \(1\)
  a.b  it is targeted

Dependencies that it only reads \(3\)
  a.first  needed by a.vpc, by depends_on \(main.tf:5\)
  a.key    read by a.vpc \(main.tf:4\)
  a.vpc    read by a.b, via local.net

Variables, locals and other blocks that it loads: \d \(verbose output lists all\)

Dependents that may be left stale \(1\)
  a.left
$`, forms.text)
	assert.Contains(t, forms.verbose, "\n      a.b (main.tf:8) -> local.net (main.tf:7) -> a.vpc\n")
	assert.Regexp(t, "^\\*\\*Scope:\\*\\* 1 may change, 3 only read, .*\nMay be left stale: `a.left`.\n$", forms.markdown)
	assert.Contains(t, forms.verboseMarkdown, "- `a.key: read by a.vpc (main.tf:4)`")
}

func TestMarkdownOfOneChangeFitsAScreen(t *testing.T) {
	var write []string
	for i := range 5000 {
		write = append(write, fmt.Sprint("a.r", i))
	}
	r := updateOf(t, "old", "new")
	r.Spec, r.Command = specOf(t, write...), "tfclosure apply"
	forms := render(t, r)
	assert.Less(t, strings.Count(forms.markdown, "\n"), 20)
	assert.Regexp(t, `(?s)^\*\*Plan: .*a.b will be updated.*5000 may change.*tfclosure apply`, forms.markdown)
	assert.Contains(t, forms.text, "and 4980 more")

	long := render(t, updateOf(t, "", strings.Repeat("line\n", 200))).markdown
	inView, folded, _ := strings.Cut(long, "<details>")
	assert.Contains(t, inView, "a.b will be updated in-place # 202 lines below")
	assert.Equal(t, 200, strings.Count(folded, " line\n"))
}

func markdownIn(t *testing.T, r report.Report, size int) string {
	var out strings.Builder
	require.NoError(t, r.WriteMarkdown(&out, report.MarkdownOptions{MaxSize: size, Verbose: true}))
	text := out.String()
	assert.LessOrEqual(t, len(text), size)
	assert.Equal(t, strings.Count(text, "<details>"), strings.Count(text, "</details>"))
	assert.Zero(t, strings.Count(text, "\n```")%2)
	return text
}

func TestMarkdownKeepsToItsSize(t *testing.T) {
	var entries []string
	for i := range 3000 {
		actions := "create"
		if i >= 2950 {
			actions = "delete"
		}
		entries = append(entries, Entry(fmt.Sprintf("a.r[%d]", i), actions, `"before":{"id":"x"}`, `"after":{"id":"x"}`))
	}
	many := of(t, Changes(entries...))
	for size := 1024; size <= 65536; size += size / 3 {
		text := markdownIn(t, many, size)
		assert.Contains(t, text, "50 to destroy")
		assert.Contains(t, text, "Shortened to fit")
		assert.Contains(t, text, "a.r[2950] will be destroyed")
		if created := strings.Count(text, "will be created"); created > 0 {
			assert.Equal(t, 50, strings.Count(text, "will be destroyed"))
			assert.Contains(t, text, fmt.Sprintf("… and %d more\n", 2950-created))
		}
	}
	all := shop(t)
	for size := 1024; size < 3500; size += 23 {
		markdownIn(t, all, size)
	}
	cut := markdownIn(t, updateOf(t, "", strings.Repeat("line\n", 200)), 1024)
	_, cut, _ = strings.Cut(cut, "<details>")
	assert.Contains(t, cut, fmt.Sprintf("… and %d more lines\n", 201-strings.Count(cut, " line\n")))
	assert.ErrorIs(t, many.WriteMarkdown(&strings.Builder{}, report.MarkdownOptions{MaxSize: 10}), diag.Usage)
}

func TestTextStaysText(t *testing.T) {
	r := of(t, Changes(Entry("a.b[\"` <b>@all\"]", "update", `"before":{"x":"\u009b2J","y":"a\n`+"```"+`\nb"}`, `"after":{"x":"\u202e","y":"c\n`+"```"+`\n# title"}`)),
		`"output_changes":{"o\n# title\u001b[2J":{"actions":["create"]}}`)
	r.Diagnostics = diag.List{diag.Warningf(diag.Failed, "` <b>@all")}
	forms := render(t, r)
	assert.NotRegexp(t, "[\x1b\u009b\u202e]|\n# title", forms.text+forms.markdown)
	assert.NotRegexp(t, "\n {1,3}```", forms.markdown)
	assert.Equal(t, 4, strings.Count(forms.markdown, "\n```"))
	assert.Contains(t, forms.markdown, "- `` warning: ` <b>@all [failed] ``\n")

	var coloured strings.Builder
	require.NoError(t, r.WriteText(&coloured, report.TextOptions{Color: true}))
	assert.Contains(t, coloured.String(), "\x1b[33m")
}

func TestHideAndNoValuesReachEveryPart(t *testing.T) {
	planWith := func(value string) *plan.Plan {
		before, after := `"before":{"env":{"k":"hush-old"},"size":"small"}`, `"after":{"env":{"k":"`+value+`"},"size":"large"}`
		return Of(t, Drift(Entry("a.b", "update", before, after)),
			Changes(Entry("a.b", "update", before, after), Entry("a.new", "create", after), Entry("a.old", "delete", before),
				Entry("b.copy", "create", `"after":{"url":"x/`+value+`"}`)),
			`"output_changes":{"o":{"actions":["create"],"after":"`+value+`"}}`,
			`"checks":[{"address":{"to_display":"check.c"},"status":"fail","problems":[{"message":"`+value+`"}]}]`)
	}
	p := planWith("hush-new")
	comparison := parity.Compare(planWith("hush-other"), p, nil)
	failure := diag.Errorf(diag.EngineError, "hush-new is refused").WithDetail("hush-old too")
	failure.Source, failure.Values = `x = "hush-source"`, []string{`var.x is "hush-value"`}
	r := report.Report{Plan: p, Previous: p, Parity: &comparison, Diagnostics: append(diag.From(comparison.Err()), failure)}
	require.Contains(t, render(t, r).text, "hush-new")

	r.Hide = []plan.Ignore{{Address: plan.MustParsePattern("a.*"), Path: plan.MustParsePath("env")}}
	hidden := render(t, r)
	assert.NotContains(t, hidden.all(), "hush")
	assert.Contains(t, hidden.text, `size = "small" -> "large"`)

	r.Hide, r.NoValues = nil, true
	bare := render(t, r)
	assert.NotRegexp(t, "hush|small|large", bare.all())
	assert.Contains(t, bare.text, "a.b will be updated in-place\n        ~ env\n        ~ size\n")
}

func TestCorpusRenders(t *testing.T) {
	Corpus(t, "plans", func(t *testing.T, data []byte) {
		p := Parse(t, data)
		forms := render(t, report.Report{Plan: p})
		assert.True(t, json.Valid([]byte(forms.json)))
		assert.LessOrEqual(t, len(forms.markdown), 65536)
		for c := range p.Mutations() {
			assert.Contains(t, forms.text, c.Object().String())
		}
		assert.NotRegexp(t, `(?m)^ +[-+~] \S+ = `, render(t, report.Report{Plan: p, NoValues: true}).verbose)
		bare, err := p.WithoutValues().Redact()
		require.NoError(t, err)
		assert.Equal(t, p.Summary().Changes, bare.Summary().Changes)
	})
}

func TestRedactedPlansAreNotSaidToDiffer(t *testing.T) {
	p, err := Of(t, Changes(Entry("a.b", "create", `"after":{"p":"hush-hush"}`, `"after_sensitive":{"p":true}`))).Redact()
	require.NoError(t, err)
	forms := render(t, report.Report{Parity: new(parity.Compare(p, p, nil))})
	for _, text := range []string{forms.text, forms.markdown} {
		assert.Contains(t, text, "Parity: the plans are redacted, so their secrets cannot be compared")
		assert.NotContains(t, text, "differ (")
	}
	assert.Contains(t, render(t, report.Report{Parity: &parity.Result{}}).text, "Parity: the plans differ")
}
