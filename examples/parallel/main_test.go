package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestTwoAppliesSideBySide(t *testing.T) {
	config, err := os.ReadFile("workspace/main.tf")
	require.NoError(t, err)
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": string(config)})
	var out strings.Builder
	require.NoError(t, applyAll(t.Context(), w.Dir, []string{"terraform_data.network", "terraform_data.database"}, &out))
	assert.Equal(t, 2, strings.Count(out.String(), "Committed"))
	w.Run("plan", "-detailed-exitcode")
}
