package plan_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
)

func TestAStreamThatIsNoPlanIsRefusedByItsStart(t *testing.T) {
	const length = 4 << 20
	for unit, want := range map[string]diag.Code{
		"y\n": diag.NotAPlan, "\x00": diag.NotAPlan, "\n": diag.NotAPlan, "{": diag.InvalidPlan, `{"@level":"info"}`: diag.NotAPlan,
		`{"format_version":"1.2","resource_changes":[]}`: diag.InvalidPlan,
	} {
		source := strings.NewReader(strings.Repeat(unit, length/len(unit)))
		_, err := plan.Read(io.MultiReader(source))
		assert.ErrorIs(t, err, want, unit)
		assert.Greater(t, source.Len(), length/2, unit)
	}
}

func TestALongPlanIsReadFromAStreamWhereverItsStartEnds(t *testing.T) {
	documents := [][]byte{plantest.Large(2e6)}
	for _, value := range []string{`"` + strings.Repeat(`\u00e9`, 300_000) + `"`, "[" + strings.Repeat("true,-1.5e3,", 100_000) + "1]"} {
		for shift := range 12 {
			documents = append(documents, []byte(strings.Repeat(" ", shift)+`{"format_version":"1.2","resource_changes":[],"x":`+value+"}"))
		}
	}
	for _, document := range documents {
		_, err := plan.Read(io.MultiReader(bytes.NewReader(document)))
		require.NoError(t, err)
	}
}
