package randomws_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/randomws"
)

func TestShrinkKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	fails := func(c randomws.Case) bool { return strings.Contains(c.After()["main.tf"], "create_before_destroy") }
	shrunk := 0
	for seed := range uint64(20) {
		c := randomws.Generate(seed)
		require.Equal(t, c.After(), randomws.Generate(seed).After(), "a seed always gives the same case")
		if !fails(c) {
			continue
		}
		small := randomws.Shrink(c, fails)
		assert.True(t, fails(small))
		assert.Equal(t, 1, strings.Count(small.After()["main.tf"], "\nresource "))
		assert.NotContains(t, small.After()["main.tf"], "\nmodule ")
		shrunk++
	}
	assert.Positive(t, shrunk)
}

func TestKeyedCasesHaveEveryKindOfReferenceAndEdit(t *testing.T) {
	var all strings.Builder
	edited := map[string]bool{}
	for n := range uint64(100) {
		c := randomws.Generate(randomws.FirstKeyed + n)
		before, after := c.Before(), c.After()
		require.Equal(t, after, randomws.Generate(randomws.FirstKeyed+n).After(), "a seed always gives the same case")
		for name, text := range after {
			all.WriteString(text)
			edited[name] = edited[name] || before[name] != text
		}
	}
	for _, form := range []string{
		"[each.key]", "[each.value.peer]", "[count.index]", "for_each = terraform_data.", "for_each = module.", "element(",
		"var.ids[", ".ids[each.key]", "local.view", "try(", "can(", "lookup(", "merge(", "keys(", "replace_triggered_by", ".extra", "abspath(",
	} {
		assert.True(t, strings.Contains(all.String(), form), form)
	}
	for _, name := range []string{"entries.yaml", "data/entries.json", "entries/k1.json", "terraform.tfvars"} {
		assert.True(t, edited[name], name)
	}
}

func TestCheckedCasesHaveEveryKindOfCondition(t *testing.T) {
	var all strings.Builder
	extents, needsNoResource := map[randomws.Extent]bool{}, 0
	for n := range uint64(40) {
		c := randomws.Generate(randomws.FirstChecked + n)
		for _, text := range c.After() {
			all.WriteString(text)
		}
		for _, condition := range c.Model().Conditions() {
			for _, reading := range condition.Reads() {
				extents[reading.Extent] = true
			}
			if condition.NeedsNoResource() {
				needsNoResource++
				assert.Empty(t, condition.Reads())
				assert.NotEqual(t, c.After(), c.Breaking(condition).After())
				assert.Equal(t, c.Before(), c.Breaking(condition).Before())
			}
		}
	}
	assert.Len(t, extents, 4)
	assert.Positive(t, needsNoResource)
	for _, form := range []string{"validation {", "precondition {", "postcondition {", "self.outputs.v", "terraform.workspace", "var.broken =="} {
		assert.True(t, strings.Contains(all.String(), form), form)
	}
}
