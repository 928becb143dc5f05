package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestADatabaseNeedsPreventDestroy(t *testing.T) {
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": `
resource "terraform_data" "web" {}
resource "terraform_data" "database_bare" {}
resource "terraform_data" "database_kept" {
  lifecycle { prevent_destroy = true }
}`})
	messages, err := denials(t.Context(), bytes.NewReader(w.PlanJSON()), w.Dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"terraform_data.database_bare needs prevent_destroy"}, messages)
}
