package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/report"
)

// updateOf returns a report of one update to the attribute p, in a plan that has two secrets.
func updateOf(t *testing.T, before, after string) report.Report {
	quoted := func(text string) []byte {
		encoded, _ := json.Marshal(text)
		return encoded
	}
	return of(t, Changes(
		Entry("a.b", "update", fmt.Sprintf(`"before":{"p":%s}`, quoted(before)), fmt.Sprintf(`"after":{"p":%s}`, quoted(after))),
		Entry("a.secret", "no-op", `"after":["hush-old","hush-new"]`, `"after_sensitive":true`)))
}

func TestCreatesDeletesReadsAndOutputsShowValues(t *testing.T) {
	r := of(t, Changes(
		Entry("a.new", "create", `"after":{"cidrs":["0.0.0.0/0"],"none":null,"rule":[{"port":22}],"script":"one\ntwo\n","key":"hush-hush"}`,
			`"after_unknown":{"a":true,"b":true,"c":true,"id":true}`, `"after_sensitive":{"key":true}`),
		Entry("a.old", "delete", `"before":{"id":"i-1","tags":{"a.b":"c"}}`),
		Entry("a.kept", "update", `"before":{"id":"i-2","n":1}`, `"after":{"id":"i-2","n":2}`, `"importing":{"id":"i-2"}`),
		Entry("data.a.later", "read", `"after":{"filter":"x"}`)),
		`"output_changes":{"port":{"actions":["update"],"before":22,"after":23},"all":{"actions":["create"],"after":{"x":1,"y":2}}}`)
	forms := render(t, r)
	assert.Equal(t, `Planned changes (4)
    - a.old will be destroyed
        - id = "i-1"
        - tags["a.b"] = "c"
    ~ a.kept will be imported, and will be updated in-place
          import.id = "i-2"
          id = "i-2"
        ~ n = 1 -> 2
    + a.new will be created
        + cidrs = ["0.0.0.0/0"]
        + key = (sensitive value)
        + rule[0].port = 22
        + script = <<EOT
            + one
            + two
            + EOT
        + (known after apply): a, b, c, id
   <= data.a.later will be read during apply
        + filter = "x"

Changes to Outputs (2)
    + all
        + all.x = 1
        + all.y = 2
    ~ port = 22 -> 23

Objects that this plan destroys (1)
  a.old: delete

Plan: 1 to import, 1 to add, 1 to change, 1 to destroy.
Also: 2 outputs to change.
`, forms.text)
	for _, value := range []string{"i-1", "0.0.0.0/0", "22", "23", "two"} {
		assert.Contains(t, forms.markdown, value)
		assert.Contains(t, forms.json, value)
	}
	assert.Contains(t, forms.verbose, "+ id = (known after apply)")
}

func TestReplacementShowsWhatMattersFirst(t *testing.T) {
	values := []string{
		`"before":{"arn":"x","b":"x","c":"x","id":"y","zone":"a","off":false,"tags":{},"l":[],"s":"","on":true}`,
		`"after":{"zone":"b","off":null,"tags":null,"l":null,"s":null,"on":null}`, `"after_unknown":{"arn":true,"b":true,"c":true,"id":true}`,
	}
	assert.Contains(t, render(t, of(t, Changes(Entry("a.b", "delete,create", append(values, `"replace_paths":[["zone"]]`)...)))).text, `must be replaced
        ~ zone = "a" -> "b" # forces replacement
        - on = true
        ~ (known after apply): arn, b, c, id
        - (empty, and now null): l, off, s, tags
`)
	for _, actions := range []string{"update", "delete,create"} { // here each may be the cause
		text := render(t, of(t, Changes(Entry("a.b", actions, values...)))).text
		assert.Contains(t, text, "- off = false")
		assert.Contains(t, text, `~ arn = "x" -> (known after apply)`)
	}
	shifted := Entry("a.b", "delete,create", `"before":{"l":["a","b"]}`, `"after":{"l":["b"]}`, `"replace_paths":[["l",1]]`)
	assert.Contains(t, render(t, of(t, Changes(shifted))).text, `- l[0] = "a" # forces replacement`)
}

func TestLineDiffHasEveryHunk(t *testing.T) {
	var before string
	for i := range 60 {
		before += fmt.Sprintf("step %d\n", i)
	}
	after := strings.NewReplacer("step 1\n", "STEP 1\n", "step 30\n", "").Replace(before)
	forms := render(t, updateOf(t, before, after))
	assert.Contains(t, forms.text, `        ~ p = <<EOT
              step 0
            - step 1
            + STEP 1
              step 2
              step 3
              step 4
            # (22 unchanged lines)
              step 27
              step 28
              step 29
            - step 30
              step 31
              step 32
              step 33
            # (26 unchanged lines)
              EOT
`)
	assert.Regexp(t, `(?s)\n\+ +STEP 1\n.*\n- +step 30\n`, forms.markdown)
	assert.Contains(t, forms.verbose, "step 15")
}

func TestStringsShowWhereTheyDiffer(t *testing.T) {
	pad := strings.Repeat("x", 200)
	cut := pad[:24] + "…(152 unchanged characters)…" + pad[:24]
	for _, test := range [][3]string{
		{`{"Sid":"` + pad + `","Action":["get"]}`, `{"Sid":"` + pad + `","Action":["get","put"]}`, `p.Action[1] = "put"`},
		{`{"a": 1}`, `{"a":1}`, "p = (the same JSON, formatted differently)"},
		{"a" + pad + "b", "c" + pad + "d", fmt.Sprintf(`p = "a%[1]sb" -> "c%[1]sd"`, cut)},
		{"", strings.Repeat("y", 3000), "y… (1002 more characters)"},
		{"a\nb\n", "a\nb", "(the final newline is removed)"},
		{"a\nb\n", "a\r\nb\n", `a\u000d`},
		{"key=hush-old", "key=hush-new", `p = "key=(sensitive value)" # a sensitive part changes`},
		{"key=hush-old\na\n", "key=hush-new\nb\n", "(a sensitive part changes too)"},
		{`{"key":"hush-old"}`, `{"key":"hush-new"}`, "p = (sensitive value)"},
	} {
		forms := render(t, updateOf(t, test[0], test[1]))
		assert.Contains(t, forms.text, test[2]+"\n")
		assert.Contains(t, forms.markdown, test[2]+"\n")
		assert.Contains(t, forms.json, `"path": "p"`)
		assert.NotContains(t, forms.all(), "hush")
	}
}

var drift = Drift(Entry("a.quiet", "update", `"before":{"n":1}`, `"after":{"n":2}`),
	Entry("a.b", "update", `"before":{"size":1,"seen":1}`, `"after":{"size":2,"seen":2}`))

func TestPlanShowsRelevantDrift(t *testing.T) {
	forms := render(t, of(t, drift, Changes(Entry("a.b", "update", `"before":{"size":2}`, `"after":{"size":1}`))))
	for _, text := range []string{forms.text, forms.markdown} {
		assert.Contains(t, text, "size = 1 -> 2")
		assert.Contains(t, text, "Drift that does not affect this plan: 1 object")
		assert.NotRegexp(t, "a.quiet|seen", text)
	}
	assert.Regexp(t, "(?s)seen.*a.quiet", forms.verbose)
	assert.Regexp(t, "(?s)a.quiet.*seen", forms.json)
}

func TestDriftOnly(t *testing.T) {
	r := of(t, drift, `"output_changes":{"o":{"actions":["update"]}}`)
	r.Spec, r.DriftOnly = specOf(t, "a.b"), true
	forms := render(t, r)
	assert.Regexp(t, `(?s)^Drift \(2\).*a.quiet.*Drift: 2 objects changed outside of`, forms.text)
	assert.NotRegexp(t, "may change|Outputs|No changes", forms.text+forms.markdown)
	assert.Contains(t, forms.json, `"scope"`)

	assert.Regexp(t, "(?s)a.quiet.*Drift: 2 objects", render(t, of(t, drift)).text, "a refresh-only plan, in any command")
	for property, want := range map[string]string{`"errored":false`: "^No drift.\n$", `"errored":true`: "^THIS PLAN IS ERRORED[^D]*$"} {
		r = of(t, property)
		r.DriftOnly = true
		assert.Regexp(t, want, render(t, r).text)
	}
}

func TestDriftOnlyNamesNoPlannedLoss(t *testing.T) {
	r := of(t, Changes(Entry("a.gone", "delete")))
	assert.Contains(t, render(t, r).text, "Objects that this plan destroys")
	r.DriftOnly = true
	assert.Equal(t, "No drift.\n", render(t, r).text)
}
