package tfclosure_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tfclosure/tfclosure/"

// drivers is the one public package that brings in database drivers. No other imports it.
const drivers = "closure/ledger/ledgerdb"

// A public package imports only those before it.
var (
	pure   = []string{"target", "diag", "graph", "state", "graph/tfconfig", "plan", "plan/policy", "plan/parity", "plan/lifecycle", "closure", "closure/lint", "closure/stack", "report"}
	layers = append(slices.Clip(pure), "closure/stack/gitfs", "state/store", "closure/ledger", "closure/runner/request", "closure/runner", "closure/converge")
)

func list(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Fields(string(out))
}

// An example must build when it is copied out of the module.
func TestExamplesImportOnlyPublicPackages(t *testing.T) {
	for _, path := range list(t, "-f", `{{join .Imports " "}}`, "./examples/...") {
		assert.NotContains(t, path, "/internal/")
	}
}

func TestPackagesImportOnlyEarlierLayersAndNoDriver(t *testing.T) {
	for _, path := range list(t, "./...") {
		name, _ := strings.CutPrefix(path, module)
		elements := strings.Split(name, "/")
		isPublic := !slices.Contains(elements, "internal") && !slices.Contains([]string{"cmd", "examples", "test"}, elements[0])
		if name != path && isPublic && name != drivers {
			assert.Contains(t, layers, name, "a public package needs a place in the layers")
		}
	}
	for i, name := range layers {
		for _, dependency := range list(t, "-deps", "./"+name) {
			assert.LessOrEqual(t, slices.Index(layers, strings.TrimPrefix(dependency, module)), i, "%s imports %s", name, dependency)
			assert.NotRegexp(t, `sqlite|pgx|testify|internal/testing`, dependency, name)
			if i < slices.Index(layers, "closure/runner") { // its relay uses go-plugin, which imports testing
				assert.NotRegexp(t, `go-plugin|grpc|protobuf|^testing$`, dependency, name)
			}
		}
	}
}
