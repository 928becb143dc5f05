package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/internal/testing/statetest"
	"github.com/tfclosure/tfclosure/target"
)

func TestSurprises(t *testing.T) {
	const one, two = `{"attributes":{"id":1}}`, `{"attributes":{"id":2}}`
	work := Work{
		Spec:      &closure.Spec{Write: target.NewSet(target.MustParse("t.a")), Excluded: target.NewSet(target.MustParse("t.a[1]"))},
		Refreshed: statetest.With(t, map[string]string{"changed": one, "removed": one, "rewritten": one, "same": one}),
		Result: statetest.With(t, map[string]string{
			"a": `{"index_key":0},{"index_key":1}`, "added": one, "changed": two, "rewritten": `{"attributes":{"id":1},"dependencies":["t.a"]}`, "same": one,
		}),
	}
	assert.Equal(t, "t.a[1], t.added, t.changed, t.removed", work.Surprises().String())
}
