package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
)

func TestTheThreePlansAgree(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, enginetest.Need(t, "terraform"), estate.Modules, 200))
	assert.Regexp(t, `(?s)full plan +[\d.]+ +36\n.*-target +[\d.]+ +18\n.*tfclosure +[\d.]+ +18\n.*agree on the 20 objects`, out.String())
}
