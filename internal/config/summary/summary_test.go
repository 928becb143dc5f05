package summary

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

func partOf(t *testing.T, expression string) *Part {
	t.Helper()
	decls, err := Of(&syntax.File{Name: "main.tf", Src: []byte("resource \"r\" \"x\" {\ninput = " + expression + "\n}")})
	require.NoError(t, err)
	return decls[0].Part("input")
}

func TestADigestFollowsMeaningAndNotLayout(t *testing.T) {
	assert.Equal(t, partOf(t, `{ a = [1, var.b] }`).Digest, partOf(t, "{\n\"a\" = [(1), # one\nvar.b,]\n}").Digest)
	seen := map[Digest]string{}
	for _, expression := range []string{
		`1`, `"1"`, `["ab", "c"]`, `["a", "bc"]`, `[[1], 2]`, `[[1, 2]]`, `1 + 2`, `1 - 2`, `f(var.a)`, `f(var.a...)`, `{ a = 1 }`, `{ (a) = 1 }`,
		`[for k, v in var.a : k]`, `[for v, k in var.a : k]`,
	} {
		digest := partOf(t, expression).Digest
		assert.NotContains(t, seen, digest, expression)
		seen[digest] = expression
	}
}

func TestReferencesLeaveOutIterators(t *testing.T) {
	var names []string
	for _, ref := range partOf(t, `[for r in r.listed : [r.shadowed, each.key, data.d.y.id, module.m["k"].out]]`).Refs {
		names = append(names, ref.Name+" "+ref.Output)
	}
	assert.Equal(t, []string{"r.listed ", "d.y ", "m out"}, names)
}

func TestReadsNameTheFilesThatAnExpressionDependsOn(t *testing.T) {
	for expression, want := range map[string]Read{
		`file("${path.module}/a/../b.txt")`: {Kind: ReadsContent, InModule: true, Path: "b.txt"},
		`templatefile("a.tpl", {})`:         {Kind: ReadsTemplate, Path: "a.tpl"},
		`fileset("a", "b/*.yaml")`:          {Kind: ReadsOthers, Path: "a/b"},
		`fileset("a", "*")`:                 {Kind: ReadsListing, Path: "a"},
		`file(var.name)`:                    {Kind: ReadsUnknown},
		`"${path.root}/build.zip"`:          {Kind: NamesPath, Path: "build.zip"},
		`timestamp()`:                       {Kind: ReadsClock},
	} {
		assert.Contains(t, partOf(t, expression).Reads, want, expression)
	}
}

func TestABlockThatNoEngineAcceptsIsRefused(t *testing.T) {
	for source, cause := range map[string]string{
		`unheard "r" "x" {}`: "are not known", `resource "r" {}`: "takes 2 labels", `variable "a.b" {}`: "not a valid name",
	} {
		_, err := Of(&syntax.File{Name: "main.tf", Src: []byte(source)})
		assert.ErrorContains(t, err, cause)
	}
}
