package syntax

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

func TestJSONGivesTheBlocksThatNativeSyntaxWould(t *testing.T) {
	blocks, err := ParseBlocks(&File{Name: "main.tf.json", Src: []byte(`{"resource": {"r": {"x": {
		"//": "${not.a.reference}", "plain": "a.b", "template": "${a.b}", "depends_on": ["a.b"],
		"lifecycle": {"create_before_destroy": true}}}}}`)})
	require.NoError(t, err)
	require.Len(t, blocks, 1)
	assert.Equal(t, []string{"r", "x"}, blocks[0].Labels)
	references := map[string]int{}
	for name, attribute := range blocks[0].Body.Attributes {
		references[name] = len(attribute.Expr.Variables())
	}
	assert.Equal(t, map[string]int{"plain": 0, "template": 1, "depends_on": 1}, references)
	require.Len(t, blocks[0].Body.Blocks, 1)
	assert.Equal(t, "lifecycle", blocks[0].Body.Blocks[0].Type)
}

func TestAVariableFileIsJSONByItsNameOrElseItsFirstCharacter(t *testing.T) {
	for _, f := range []File{{"a.json", []byte(`{"v": 1}`)}, {"63", []byte("\n {\"v\": 1}")}, {"63", []byte("v = 1")}} {
		values, err := ParseValues(&f)
		require.NoError(t, err, f.Name)
		assert.Contains(t, values, "v")
	}
	_, err := ParseValues(&File{"a.tfvars", []byte(`{"v": 1}`)})
	assert.Error(t, err)
}

func TestAnArgumentOutsideAnyBlockIsNamed(t *testing.T) {
	_, err := ParseBlocks(&File{"main.tf", []byte("size = 1")})
	assert.ErrorContains(t, err, "size is outside any block")
}

func TestAddressTextLeavesOutComputedKeys(t *testing.T) {
	for source, want := range map[string]struct {
		text     string
		computed int
	}{
		`module.m["a"].r.x[0]`: {`module.m["a"].r.x[0]`, 0}, `module.m[each.key].r.x`: {"module.m.r.x", 1}, `"r.x"`: {"r.x", 0}, `null`: {"null", 0},
	} {
		expr, err := hclsafe.ParseExpression([]byte(source), "", hcl.InitialPos)
		require.NoError(t, err)
		text, computed := AddressText(expr, true)
		assert.Equal(t, want.text, text)
		assert.Len(t, computed, want.computed, source)
	}
}

func TestOverrideFilesAreToldByTheirNames(t *testing.T) {
	for name, want := range map[string]bool{"override.tf": true, "m/a_override.tofu.json": true, "myoverride.tf": false, "a_override/main.tf": false} {
		assert.Equal(t, want, IsOverride(name), name)
	}
}
