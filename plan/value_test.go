package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func change(t *testing.T, properties ...string) plan.Change {
	return slices.Collect(Of(t, Changes(Entry("a.b", "update", properties...))).Changes())[0]
}

func TestValuesKeepTheirKindsApart(t *testing.T) {
	after := change(t, `"after":{"n":9007199254740993,"null":null,"l":["x",null],"m":{"a.b":{"c":"hush-hush"}}}`,
		`"after_unknown":{"id":true,"l":[false,true]}`, `"after_sensitive":{"id":true,"m":{"a.b":true}}`).After()
	for path, want := range map[string]string{
		"n": "known false 9007199254740993", "null": "null false null", "nothing": "absent false (absent)", "null.x": "absent false (absent)",
		"id": "unknown true (known after apply)", "l[1].x": "unknown false (known after apply)", "l[2]": "absent false (absent)",
		"l": `known false ["x", (known after apply)]`, `m["a.b"].c`: "known true (sensitive value)", "m": `known false {"a.b": (sensitive value)}`,
	} {
		v := after.At(plan.MustParsePath(path))
		assert.Equal(t, want, fmt.Sprint(v.Presence(), " ", v.Sensitive(), " ", v), path)
	}
	value, ok := after.Cty()
	require.True(t, ok)
	assert.True(t, value.GetAttr("n").RawEquals(cty.NumberIntVal(9007199254740993)))
	assert.False(t, value.GetAttr("id").IsKnown())
	assert.True(t, value.GetAttr("m").GetAttr("a.b").GetAttr("c").RawEquals(cty.StringVal("hush-hush").Mark(plan.SensitiveMark)))
	_, ok = after.Attr("nothing").Cty()
	assert.False(t, ok)
}

func TestDifferences(t *testing.T) {
	c := change(t, `"before":{"n":1.0,"l":[1,2,3],"t":{"a":1},"s":{"k":"a"},"same":"b"}`, `"after":{"n":1,"l":[0,1,2,3],"t":{"b":1},"s":{"j":"c"},"same":"b"}`,
		`"after_sensitive":{"s":true,"same":true}`, `"replace_paths":[["s","k"],["l",0]]`)
	assert.Equal(t, "[l[0]: (absent) -> 0 s: (sensitive value) -> (sensitive value) same: (sensitive value) -> (sensitive value) "+
		"t.a: 1 -> (absent) t.b: (absent) -> 1]", fmt.Sprint(c.Differences()))
	assert.Equal(t, "[s l[0]]", fmt.Sprint(c.ReplacePaths()))
}

func TestPatterns(t *testing.T) {
	for pattern, addresses := range map[string][2]string{ // those that match, and those that do not
		"module.prod":      {`module.prod.a.b module.prod["x"].module.c.a.b[0]`, "module.production.a.b module.x.module.prod.a.b"},
		"aws_db.*":         {"aws_db.x aws_db.x[0]", "aws_db2.x module.m.aws_db.x"},
		"*.aws_db.*":       {"aws_db.x module.m[0].aws_db.x", `not_aws_db.x a.b["x.aws_db.y"]`},
		`a.b["prod-*"]`:    {`a.b["prod-"] a.b["prod-\"]"]`, `a.b["dev"] a.b[0] a.b`},
		"module.m[*].a.b*": {"module.m.a.b module.m[1].a.bc[2]", "module.m.a.c"},
		"a.b[1]":           {"a.b[1]", "a.b[10] a.b"},
		"*":                {`a.b module.m["x"].data.a.b`, ""},
	} {
		for i, list := range addresses {
			for address := range strings.FieldsSeq(list) {
				assert.Equal(t, i == 0, plan.MustParsePattern(pattern).Matches(target.MustParse(address)), "%s %s", pattern, address)
			}
		}
	}
	for _, bad := range []string{"", "aws_db", "a.b[prod]", "a.*[prod]", "a..*", "*.", "a.* b.*", `a.*["x`} {
		_, err := plan.ParsePattern(bad)
		assert.ErrorIs(t, err, diag.InvalidPattern, bad)
	}
}

func FuzzPatternsAndPaths(f *testing.F) {
	for _, seed := range []string{`*.a.b["x:*"]:tags["a.b"][*]`, "a.b[0].*", `module.m["\u00e9"].a.b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = plan.ParseIgnore(text)
		if path, err := plan.ParsePath(text); err == nil && len(text) < 1000 {
			require.Equal(t, path, plan.MustParsePath(path.String()))
			require.True(t, path.Contains(path.Attr("x")))
		}
		if address, err := target.Parse(text); err == nil && len(address.String()) < 1000 && len(text) < 1000 {
			require.True(t, plan.MustParsePattern(text).Matches(address))
		}
	})
}

func TestDrift(t *testing.T) {
	p := Of(t, Drift(
		Entry("a.x", "update", `"before":{"size":1,"read":1,"other":1,"tags":null}`, `"after":{"size":2,"read":2,"other":2,"tags":{"bot":"1","by":"2"}}`),
		Entry("a.quiet", "update", `"before":{"n":1}`, `"after":{"n":2}`), Entry("a.gone", "delete"), Entry("a.moved", "no-op", `"previous_address":"a.m"`)),
		Changes(Entry("a.x", "update", `"before":{"size":2}`, `"after":{"size":1}`)), `"relevant_attributes":[{"resource":"a.x","attribute":["read"]}]`)
	explain := func(rules ...string) (found []string) {
		var ignore []plan.Ignore
		for _, text := range rules {
			rule, err := plan.ParseIgnore(text)
			require.NoError(t, err)
			ignore = append(ignore, rule)
		}
		for d := range p.ExplainDrift(ignore...) {
			line := fmt.Sprint(d.Object, "=", d.Relevant)
			for _, a := range d.Attributes {
				line += fmt.Sprint(" ", a.Path, "=", a.Relevant)
			}
			found = append(found, line)
		}
		return found
	}
	assert.Equal(t, []string{"a.x=true other=false read=true size=true tags.bot=false tags.by=false", "a.quiet=false n=false", "a.gone=false"}, explain())
	assert.Equal(t, []string{"a.x=true other=false size=true tags.by=false", "a.gone=false"}, explain("*:tags.bot", "a.x:read", "a.quiet"))
	assert.Equal(t, plan.CauseDrift, slices.Collect(p.Cascades())[0].Steps[0].Cause)
}

func TestPerpetualDiffs(t *testing.T) {
	const wanted = `"after":{"case":"Web","dot":"a.io","order":["b","a"],"json":"{\"A\": [\"x\"], \"B\": 1}","space":"k\n","owned":2,"odd":"1h","edited":%d}`
	applied := Of(t, Changes(Entry("a.b", "create", fmt.Sprintf(wanted, 1)), Entry("a.vanishes", "create"), Entry("a.new", "no-op")))
	next := Of(t, Drift(Entry("a.b", "update", `"before":{"owned":2}`, `"after":{"owned":5}`)), Changes(
		Entry("a.b", "update", fmt.Sprintf(wanted, 2),
			`"before":{"case":"web","dot":"a.io.","order":["a","b"],"json":"{\"B\":1,\"A\":\"x\"}","space":"k","owned":5,"odd":"60m","edited":1}`),
		Entry("a.vanishes", "create"), Entry("a.new", "update", `"before":{"x":1}`, `"after":{"x":2}`)))
	got := map[string]plan.Suspect{}
	for p := range plan.PerpetualDiffs(applied, next) {
		got[p.Address.String()+" "+p.Path.String()] = p.Suspect
	}
	assert.Equal(t, map[string]plan.Suspect{
		"a.b case": "case", "a.b dot": "trailing-dot", "a.b order": "order", "a.b json": "json-formatting",
		"a.b space": "whitespace", "a.b owned": "other-owner", "a.b odd": "unexplained", "a.vanishes ": "other-owner",
	}, got)
}

func TestRedactSectionsThatNeedOtherEngines(t *testing.T) {
	for name, document := range map[string]string{
		"deferred": `"deferred_changes":[{"resource_change":` + Entry("a.b[*]", "create", `"after":{"p":"S3","q":"plain"}`, `"after_sensitive":{"p":true}`) + `}]`,
		"action":   `"action_invocations":[{"address":"action.a.b","config_values":{"p":"S3","q":"plain"},"config_sensitive":{"p":true}}]`,
		"drift":    Drift(Entry("a.b", "update", `"before":{"p":"S3","q":"plain"}`, `"after":{"p":"S3"}`, `"before_sensitive":{"p":true}`)),
		"import":   Changes(Entry("a.b", "no-op", `"after":{"p":"S3cret"}`, `"after_sensitive":{"p":true}`, `"importing":{"id":"plain/S3cret"}`)),
		"key": Changes(Entry("a.b", "create", `"after":{"password":"password","plain":{"correcthorsebattery":1},"p":["correcthorsebattery"]}`,
			`"after_sensitive":{"password":true,"p":true}`)),
		"future": `"future":[{"x":{"after":{"p":"S3cret","q":"plain"},"after_sensitive":{"p":true}}}]`,
		"provider": `"variables":{"t":{"value":"S3"}},"configuration":{"provider_config":{"p":{"expressions":{"secret_key":{"constant_value":"S3"},` +
			`"token":{"references":["var.t"]},"region":{"constant_value":"plain"}}}}}`,
		"write-only": Changes(Entry("a.b", "create")) + `,"configuration":{"root_module":{"resources":[{"address":"a.b",` +
			`"expressions":{"password_wo":{"constant_value":"S3"},"q":{"constant_value":"plain"}}}]}}`,
	} {
		redacted, err := Of(t, document).Redact()
		require.NoError(t, err)
		assert.NotRegexp(t, "S3|horse", string(text(t, redacted)), name)
		assert.Contains(t, string(text(t, redacted)), "plain", name)
	}
	old, err := Parse(t, `{"format_version":"0.1",`+Changes(Entry("a.b", "create", `"after":{"db":[{"master_password":"S3"}],"name":"n"}`))+`}`).Redact()
	require.NoError(t, err)
	assert.Contains(t, string(text(t, old)), `{"db":[{"master_password":"(sensitive value)"}],"name":"n"}`)
}

// A small alphabet makes secrets overlap and share prefixes.
func TestRedactTextAgreesWithNaiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string {
		letters := make([]byte, n)
		for i := range letters {
			letters[i] = "01"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 50 {
		secrets := []string{word(6), word(7), word(7), word(9), word(12)}
		p := Of(t, Changes(Entry("a.b", "create", `"after":["`+strings.Join(secrets, `","`)+`"]`, `"after_sensitive":true`)))
		input, want := word(200), ""
		covered := make([]bool, len(input))
		for i := range input {
			for _, secret := range secrets {
				for k := 0; strings.HasPrefix(input[i:], secret) && k < len(secret); k++ {
					covered[i+k] = true
				}
			}
			if !covered[i] {
				want += input[i : i+1]
			}
		}
		require.Equal(t, want, strings.ReplaceAll(p.RedactText(input), plan.RedactedText, ""))
	}
	short := Of(t, Changes(Entry("a.b", "create", `"after":"root"`, `"after_sensitive":true`)))
	assert.Equal(t, "(sensitive value)@chroots", short.RedactText("root@chroots"))
}

func TestCascadesOfLongChainsAndWideFans(t *testing.T) {
	const n = 2000
	var entries, resources []string
	add := func(address, old, reference string) {
		entries = append(entries, Entry(address, "delete,create", fmt.Sprintf(`"before":{"id":%q,"in":%q}`, address, old), `"after":{}`,
			`"after_unknown":{"id":true,"in":true}`, `"replace_paths":[["in"]]`))
		if reference != "" {
			resources = append(resources, fmt.Sprintf(`{"address":%q,"expressions":{"in":{"references":[%q]}}}`, strings.TrimSuffix(address, "[0]"), reference))
		}
	}
	for i := range n {
		add(fmt.Sprint("a.r", i), "", fmt.Sprintf("a.r%d.id", (i+n-1)%n)) // a loop, which no engine would write
		add(fmt.Sprintf("a.up[%d]", i), "", map[int]string{0: "a.r0.id"}[i])
		add(fmt.Sprintf("a.down[%d]", i), fmt.Sprintf("a.up[%d]", n-1-i), map[int]string{0: "a.up"}[i])
	}
	p := Of(t, Changes(entries...), `"configuration":{"root_module":{"resources":[`+strings.Join(resources, ",")+`]}}`)
	got, _ := parents(p)
	assert.Equal(t, fmt.Sprintf("reference a.up[%d]", n-1), got["a.down[0]"])
	assert.Equal(t, 3*n-1, p.Summary().Cascades[0].Size)
}

func TestUnknownBehindALocalIsNotBlamedOnTheConfiguration(t *testing.T) {
	got, _ := parents(Of(t, Changes(Entry("a.b", "update", `"before":{"x":1}`, `"after":{}`, `"after_unknown":{"x":true}`)),
		`"configuration":{"root_module":{"resources":[{"address":"a.b","expressions":{"x":{"references":["local.y"]}}}]}}`))
	assert.Equal(t, map[string]string{"a.b": "untraced"}, got)
}
