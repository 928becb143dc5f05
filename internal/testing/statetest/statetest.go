// Package statetest makes states for tests.
package statetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/state"
)

// With returns a state that has a resource t.NAME for each name, with those instances in JSON.
func With(t testing.TB, instances map[string]string) *state.State {
	t.Helper()
	var resources []string
	for name, text := range instances {
		resources = append(resources, fmt.Sprintf(`{"mode":"managed","type":"t","name":%q,"provider":"provider.t","instances":[%s]}`, name, text))
	}
	s, err := state.Parse([]byte(`{"version":4,"lineage":"one","serial":1,"resources":[` + strings.Join(resources, ",") + `]}`))
	require.NoError(t, err)
	return s
}
