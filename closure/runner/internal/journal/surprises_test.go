package journal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// stateWith has a resource t.NAME for each name, with those instances.
func stateWith(t *testing.T, instances map[string]string) *state.State {
	var resources []string
	for name, text := range instances {
		resources = append(resources, fmt.Sprintf(`{"mode":"managed","type":"t","name":%q,"provider":"provider.t","instances":[%s]}`, name, text))
	}
	s, err := state.Parse([]byte(`{"version":4,"lineage":"one","serial":1,"resources":[` + strings.Join(resources, ",") + `]}`))
	require.NoError(t, err)
	return s
}

func TestSurprises(t *testing.T) {
	const one, two = `{"attributes":{"id":1}}`, `{"attributes":{"id":2}}`
	work := Work{
		Spec:      &closure.Spec{Write: target.NewSet(target.MustParse("t.a")), Excluded: target.NewSet(target.MustParse("t.a[1]"))},
		Refreshed: stateWith(t, map[string]string{"changed": one, "removed": one, "rewritten": one, "same": one}),
		Result: stateWith(t, map[string]string{
			"a": `{"index_key":0},{"index_key":1}`, "added": one, "changed": two, "rewritten": `{"attributes":{"id":1},"dependencies":["t.a"]}`, "same": one,
		}),
	}
	assert.Equal(t, "t.a[1], t.added, t.changed, t.removed", work.Surprises().String())
}
