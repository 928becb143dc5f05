package tfclosure_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// No pure package links these, through whatever it imports.
	neverLinked = regexp.MustCompile(`go-plugin|grpc|protobuf|^golang.org/x/(sys/(unix|windows)|net|term)|^(net|net/http|os/(exec|signal|user)|database/sql|plugin)$`)
	// The standard library links some of these anyway, but the module's own pure code never imports them.
	neverImported = regexp.MustCompile(`^(C|os|os/.*|io/ioutil|net|net/http.*|syscall|golang.org/x/sys/.*|database/.*|log|log/.*|math/rand.*|crypto/rand|runtime/.*)$`)
	// These reach outside from a package that is otherwise pure.
	neverUsed = regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After.*|New.*|Tick|Local|LoadLocation)|` +
		`path/filepath\.(Abs|EvalSymlinks|Glob|Walk.*)|fmt\.(Print|Scan).*|context\.With(Timeout|Deadline).*)$`)
)

func TestPurePackagesReachNothingOutside(t *testing.T) {
	assert.Empty(t, impurities(t, pure...))
}

func TestThePurityCheckSeesThroughInternalPackages(t *testing.T) {
	found := strings.Join(impurities(t, "state/store"), "\n")
	assert.Contains(t, found, "golang.org/x/sys/unix is linked")
	assert.Contains(t, found, "lock_unix.go imports golang.org/x/sys/unix")
	assert.Contains(t, found, "lock_windows.go imports golang.org/x/sys/windows")
	assert.Contains(t, found, "uses time.Now")
}

// impurities lists how the packages, with all that they import, reach outside on any supported system.
func impurities(t *testing.T, packages ...string) []string {
	t.Helper()
	const format = "{{.ImportPath}}{{if and .Module .Module.Main}}{{range .GoFiles}}\t{{$.Dir}}/{{.}}{{end}}{{end}}"
	args := []string{"list", "-deps", "-f", format}
	for _, name := range packages {
		args = append(args, "./"+name)
	}
	var found, files []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		cmd := exec.Command("go", args...)
		cmd.Env = append(cmd.Environ(), "GOOS="+system)
		out, err := cmd.Output()
		require.NoError(t, err)
		for line := range strings.Lines(string(out)) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			if neverLinked.MatchString(fields[0]) {
				found = append(found, fields[0]+" is linked on "+system)
			}
			files = append(files, fields[1:]...)
		}
	}
	require.NotEmpty(t, files)
	slices.Sort(files)
	for _, name := range slices.Compact(files) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, fault := range slices.Concat(outsideUses(file), globalState(file)) {
			found = append(found, name+" "+fault)
		}
	}
	return found
}

func outsideUses(file *ast.File) (faults []string) {
	imported := map[string]string{}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if neverImported.MatchString(importPath) {
			faults = append(faults, "imports "+importPath)
		}
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imported[name] = importPath
	}
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		if from, ok := selector.X.(*ast.Ident); ok && neverUsed.MatchString(imported[from.Name]+"."+selector.Sel.Name) {
			faults = append(faults, fmt.Sprintf("uses %s.%s", from, selector.Sel))
		}
	}
	return faults
}

func globalState(file *ast.File) (faults []string) {
	globals := map[string]bool{}
	for _, declaration := range file.Decls {
		group, ok := declaration.(*ast.GenDecl)
		if !ok || group.Tok != token.VAR {
			continue
		}
		for _, spec := range group.Specs {
			for _, global := range spec.(*ast.ValueSpec).Names {
				globals[global.Name] = global.Name != "_"
				if global.IsExported() && !strings.HasPrefix(global.Name, "Err") {
					faults = append(faults, "exports the variable "+global.Name)
				}
			}
		}
	}
	for node := range ast.Preorder(file) {
		assignment, ok := node.(*ast.AssignStmt)
		if !ok || assignment.Tok == token.DEFINE {
			continue
		}
		for _, left := range assignment.Lhs {
			if index, ok := left.(*ast.IndexExpr); ok {
				left = index.X
			}
			if written, ok := left.(*ast.Ident); ok && globals[written.Name] {
				faults = append(faults, "changes the global "+written.Name)
			}
		}
	}
	return faults
}
