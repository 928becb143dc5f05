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
