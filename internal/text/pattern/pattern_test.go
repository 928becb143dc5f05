package pattern_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

var wild = strings.NewReplacer("*", pattern.Any, "?", pattern.Segment).Replace

func TestOverlap(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a/b", "a/b"}: true, {"a/b", "a/c"}: false, {"*", ""}: true,
		{"a/*", "a/b/c"}: true, {"a/?", "a/b/c"}: false, {"a/?/c", "a/b/c"}: true,
		{"a/*/c", "a/c"}: true, {"*/c", "c"}: true, {"a/*/c", "a/xc"}: false,
		{"vpc-*", "*-prod"}: true, {"vpc-*", "dns-*"}: false, {"*.json", "*.yaml"}: false,
		{"b/?/net", "b/?/app/net"}: false, {"b/*/net", "b/?/app/net"}: true, {"é*ü", "éxü"}: true,
	} {
		assert.Equal(t, want, pattern.Overlap(wild(pair[0]), wild(pair[1])), pair)
		assert.Equal(t, want, pattern.Overlap(wild(pair[1]), wild(pair[0])), pair)
	}
}

func TestJoin(t *testing.T) {
	for p, want := range map[string]string{"../*/vpc": "live/*/vpc", "*/vpc": "*/vpc", "x/*/../../vpc": "*/vpc", "./a": "live/app/a"} {
		assert.Equal(t, want, pattern.Show(pattern.Join("live/app", wild(p))))
	}
}

func TestGlob(t *testing.T) {
	assert.Equal(t, []string{wild("a/*/?.yml"), wild("a/*/?.yaml")}, pattern.Glob("a/**/*.{yml,yaml}"))
	assert.Equal(t, []string{wild("v?-?")}, pattern.Glob("v[0-9]-?"))
}
