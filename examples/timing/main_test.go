package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

func TestThePlansAgree(t *testing.T) {
	w := enginetest.New(t, "terraform", nil)
	selector, err := estate.Write(w.Dir, estate.Modules, 200)
	require.NoError(t, err)
	w.Run("get")
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, w.Engine, w.Dir, selector))
	assert.Regexp(t, `(?s)full plan +[\d.]+ +36\n.*-target +[\d.]+ +18\n.*tfclosure +[\d.]+ +18\n.*agree on the 20 objects`, out.String())
}
