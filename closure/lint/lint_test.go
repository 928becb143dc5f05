package lint_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/lint"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Each line of the fixture that must be reported ends in "# want CODE"; no other line may be.
func TestFindingsAreExactlyTheMarkedLines(t *testing.T) {
	cfg, err := tfconfig.Load(os.DirFS("testdata"), ".", nil)
	require.NoError(t, err)
	text, err := os.ReadFile("testdata/state.json")
	require.NoError(t, err)
	st, err := state.Parse(text)
	require.NoError(t, err)
	findings, err := lint.Check(lint.Input{Config: cfg, State: st, Replace: target.NewSet(target.MustParse("aws_kms_key.data"))})
	require.NoError(t, err)

	var want, got []string
	for _, name := range []string{"main.tf", "unit/main.tf"} {
		source, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		for i, line := range strings.Split(string(source), "\n") {
			if mark := regexp.MustCompile(`# want (\S+)`).FindStringSubmatch(line); mark != nil {
				want = append(want, fmt.Sprintf("%s:%d %s", name, i+1, mark[1]))
			}
		}
	}
	for _, d := range findings {
		got = append(got, fmt.Sprintf("%s %s", d.Range, d.Code))
		assert.NotEmpty(t, d.Fixes)
		assert.NotContains(t, d.Error(), "acme-logs", "a value from the state")
	}
	assert.Equal(t, want, got)
}

func ExampleCheck() {
	cfg, _ := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(`
resource "aws_vpc" "main" {}
resource "aws_subnet" "a" {
  vpc_id     = aws_vpc.main.id
  depends_on = [aws_vpc.main]
}`)}}, ".", nil)
	findings, _ := lint.Check(lint.Input{Config: cfg})
	for _, d := range findings {
		fmt.Println(d.Range, d.Code, d.Fixes)
	}
	// Output: main.tf:5 redundant-depends-on [remove aws_vpc.main from depends_on]
}
