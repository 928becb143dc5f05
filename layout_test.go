package tfclosure_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tfclosure/tfclosure/"

// A public package imports only those before it.
var (
	pure   = []string{"target", "diag", "graph", "graph/tfconfig", "state", "plan", "plan/policy", "plan/parity", "plan/lifecycle", "closure", "closure/lint"}
	layers = append(slices.Clip(pure), "closure/stack/gitfs", "state/store", "closure/ledger", "closure/runner")
)

func list(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	require.NoError(t, err)
	return strings.Fields(string(out))
}

func TestPackagesImportOnlyEarlierLayersAndNoDriver(t *testing.T) {
	for _, path := range list(t, "./...") {
		name, _ := strings.CutPrefix(path, module)
		if first, _, _ := strings.Cut(name, "/"); name != path && !slices.Contains([]string{"internal", "cmd", "examples", "test"}, first) {
			assert.Contains(t, layers, name, "a public package needs a place in the layers")
		}
	}
	for i, name := range layers {
		for _, dependency := range list(t, "-deps", "./"+name) {
			assert.LessOrEqual(t, slices.Index(layers, strings.TrimPrefix(dependency, module)), i, "%s imports %s", name, dependency)
			assert.NotRegexp(t, `sqlite|pgx|testify|^testing$`, dependency, name)
			if name != "closure/runner" {
				assert.NotRegexp(t, `go-plugin|grpc|protobuf`, dependency, name)
			}
		}
	}
}

func TestPurePackagesReachNothingOutside(t *testing.T) {
	args := []string{"-deps", "-f", "{{if and .Module .Module.Main}}{{$dir := .Dir}}{{range .GoFiles}}{{$dir}}/{{.}} {{end}}{{end}}"}
	for _, name := range pure {
		args = append(args, "./"+name)
	}
	files := list(t, args...)
	require.NotEmpty(t, files)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.FromSlash(name), nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			assert.NotRegexp(t, `^"(os|os/.*|net|net/http|syscall|database/.*|log|log/.*|math/rand.*|crypto/rand)"$`, spec.Path.Value, name)
		}
		globals := map[string]bool{}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.VAR {
				for _, spec := range group.Specs {
					for _, global := range spec.(*ast.ValueSpec).Names {
						globals[global.Name] = global.Name != "_"
						assert.False(t, global.IsExported() && !strings.HasPrefix(global.Name, "Err"), "%s exports the variable %s", name, global)
					}
				}
			}
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.SelectorExpr:
				if from, ok := node.X.(*ast.Ident); ok && from.Name == "time" {
					assert.NotRegexp(t, `^(Now|Since|Until|Sleep|After.*|New.*|Tick)$`, node.Sel.Name, name)
				}
			case *ast.AssignStmt:
				for _, left := range node.Lhs {
					if index, ok := left.(*ast.IndexExpr); ok {
						left = index.X
					}
					if written, ok := left.(*ast.Ident); ok && node.Tok != token.DEFINE {
						assert.False(t, globals[written.Name], "%s changes the global %s", name, written)
					}
				}
			}
			return true
		})
	}
}
