package eval

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// cases holds one expression a line. Each must be known, and equal what both engines give, type and all.
const cases = `
[abs(-2.5), ceil(1.2), floor(-1.2), max(1, 7, 3), min([4, 2]...), parseint("ff", 16), pow(2, 10), signum(-4)]
[chomp("a\r\n\n"), format("%03d-%s-%v", 7, "x", [1]), formatlist("%s=%d", ["a", "b"], 1), indent(2, "a\nb")]
[join("-", ["a", 1], ["c"]), lower("ÀB"), upper("àb"), title("hello wORLD"), strrev("héllo"), substr("héllo", -3, 2)]
[regex("(?P<n>[a-z]+)", "12ab"), regexall("[0-9]", "a1b2"), split(",", "a,,b"), split(",", "")]
[trim("?a!", "!?"), trimprefix("ab", "a"), trimsuffix("ab", "b"), trimspace(" a\n")]
[startswith("ab", "a"), endswith("ab", "a"), strcontains("abc", ""), basename("a/b.txt"), basename(""), dirname("a/b/"), dirname("a")]
[replace("a.b", ".", "-"), replace("a12", "/([0-9])/", "<$1>"), replace("a/b", "/", "_")]
[chunklist([1, 2, 3], 2), coalescelist([], ["a"]), compact(["a", "", null]), concat(["a"], [1]), concat(tolist(["a"]), tolist([1]))]
[contains(["a"], "a"), contains(toset([1]), "1"), distinct(["b", "a", "b"]), element(["a", "b"], 3), flatten([[1, [2]], toset(["b", "a"])])]
[keys({b = 1, a = 2}), keys(tomap({a = 1})), values({b = 1, a = "x"}), merge({a = 1}, null, {a = "b", c = 2}), merge(tomap({a = 1}), tomap({b = 2}))]
[range(3), range(1, 8, 3), reverse([1, "a"]), slice([1, 2, 3], 1, 2), sort(["b10", "b9", "B"]), zipmap(["a", "b"], [1, "x"])]
[setintersection(["a", "b"], ["b"]), setproduct(["a", "b"], [1]), setsubtract(["a", "b"], ["a"]), setunion(["a"], [1])]
[alltrue([]), alltrue(["true", null]), anytrue([null, true]), anytrue([]), index(["a", "b"], "b"), can(index([1], "1"))]
[coalesce("", null, "a"), coalesce(null, 1, "b"), coalesce(0, 1), can(coalesce("", null)), one([]), one(toset(["a"])), can(one([1, 2]))]
[tobool("true"), tonumber("1.50"), tostring(1), tolist([1, "a"]), tomap({a = 1, b = "x"}), toset(["b", "a", "b"]), can(tonumber("x"))]
[csvdecode("a,b\n1,2\n"), jsondecode("{\"a\": [1, null, 1e3]}"), jsonencode({b = "<", a = [1.5]})]
[yamldecode("a: &x {b: yes, c: 010, d: 2001-01-01, e: ~}\nf: *x\n1: 2"), yamlencode({a = [1, "b"], c = "x\ny"}), can(yamldecode("a: ["))]
[base64encode("é"), md5("a"), sha1("a"), sha256("a"), sha512("a"), base64sha256("a"), base64sha512("a"), base64decode("w6k="), urlencode("a b/é")]
[cidrhost("10.1.2.3/16", 258), cidrnetmask("10.0.0.0/12"), cidrsubnet("fd00::/56", 8, 162), cidrsubnets("10.1.0.0/16", 4, 4, 8, 4)]
[sum([1, "2.5"]), can(sum([])), transpose({a = ["x", "y"], b = ["y"]}), yamldecode("a: &x {b: 1, c: 2}\nd:\n  <<: *x\n  c: 3")]
[length("héllo"), length({a = 1}), length(toset([1, 1])), can(length(1))]
[lookup({a = 1}, "a", "x"), lookup({a = 1}, "b", "x"), lookup(tomap({a = "x"}), "b", 1), lookup({a = 1}, "a"), can(lookup({}, "a"))]
[try({}.a, [][0], "last"), can({a = 1}.a), try(null, 1), can([1][1.5]), [1, 2]["1"], {"1" = "a"}[1], can(toset(["a"])["a"])]
[true ? 1 : "a", false ? [] : ["a"], true ? {a = 1} : {}, true ? null : "a", "true" ? 1 : 2, true ? 1 : {}.missing, true ? toset(["a"]) : []]
[1 + "2", 7 % 3, -(2), !true, 1 == "1", [1] == [1], 2 >= 2, true && false, true || false, 1 / 4]
["a${1}b${true}", "${1}", "%{for k, v in {b = 1, a = 2}}${k}${v},%{endfor}", "%{if 1 > 2}a%{else}b%{endif}"]
[[for i, v in ["a", "b"] : "${i}${v}" if i > 0], {for v in toset(["b", "a"]) : v => upper(v)}, {for i, v in ["a", "b", "a"] : v => i...}]
[can({for v in ["a", "a"] : v => 1}), [for k, v in toset([10, 9]) : k], {for k, v in {a = 1} : 5 => k}, {("a") = 1, a = 2, null = 3}]
[[{a = 1}][*].a, tolist([{a = 1}])[*].a, {a = 1}[*].a, null[*], "a"[*], [{a = [1]}].*.a[0], [{a = [1]}][*].a[0]]
[file("data/a.txt"), fileexists("data/a.txt"), fileexists("data/none"), can(file("data/none")), file("${path.module}/data/../data/a.txt")]
[fileset("data", "*.txt"), fileset(path.module, "data/**/*.{txt,tpl}"), fileset("data", "**/b.*"), fileset("none", "*"), fileset("data", "*")]
[templatefile("data/t.tpl", {names = ["a", "b"]}), abspath("data/../x"), abspath(path.root), path.cwd, terraform.workspace]
`

var dataFiles = enginetest.Files{
	"data/a.txt": "\ufeffa\r\n", "data/.hidden.txt": "", "data/sub/b.txt": "b",
	"data/t.tpl": "%{ for n in names ~}\n${upper(n)} ${file(\"data/sub/b.txt\")}\n%{ endfor ~}\n",
}

func TestEveryFunctionHasACase(t *testing.T) {
	for name := range functions {
		assert.Regexp(t, `\b`+name+`\(`, cases)
	}
}

func TestValuesAreThoseOfTheEngines(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(cases), "\n")
	var source strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&source, "output \"case%d\" {\n  value = %s\n}\n", i, line)
	}
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, dataFiles)
		w.Write(enginetest.Files{"main.tf": source.String()})
		w.Run("apply", "-auto-approve")
		var applied struct {
			Outputs map[string]struct{ Value, Type json.RawMessage }
		}
		require.NoError(t, json.Unmarshal(w.Read("terraform.tfstate"), &applied))

		root := New(parse(t, nil), Inputs{FS: os.DirFS(w.Dir), Dir: ".", AbsoluteDir: w.Dir, StartDir: w.Dir, Workspace: "default"})
		for i, line := range lines {
			expr, err := hclsafe.ParseExpression([]byte(line), "case", hcl.InitialPos)
			require.NoError(t, err)
			v, isKnown := root.Evaluate(expr).Value.Known()
			if !assert.True(t, isKnown, line) {
				continue
			}
			value, err := ctyjson.Marshal(v, v.Type())
			require.NoError(t, err)
			ty, err := ctyjson.MarshalType(v.Type())
			require.NoError(t, err)
			want := applied.Outputs[fmt.Sprint("case", i)]
			assert.JSONEq(t, string(want.Value), string(value), line)
			assert.JSONEq(t, string(want.Type), string(ty), line)
		}
	})
}
