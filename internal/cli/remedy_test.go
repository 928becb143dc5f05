package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// libraryTexts returns the string literals of the library that have several words.
func libraryTexts(t *testing.T) (texts []string) {
	const top = "../.."
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "cli", "remedy", "examples", "test", "testing", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") {
				text, _ := strconv.Unquote(literal.Value) // it has been parsed
				texts = append(texts, text)
			}
		}
		return err
	})
	require.NoError(t, err)
	return texts
}

func TestTheLibraryNamesFieldsAndTheCommandFlags(t *testing.T) {
	namesSetting := regexp.MustCompile(`(^|[ (])--[a-z]|tfclosure (plan|apply|state|drift)\b|Runner\.[A-Z]`)
	for _, text := range libraryTexts(t) {
		isForGit := strings.Contains(text, "git ")
		assert.False(t, namesSetting.MatchString(text) && !isForGit, "this needs a value of package remedy: %s", text)
	}
}

func TestARemedyKeepsAKeyAsItIs(t *testing.T) {
	const awkward = `a.b["x, y in Request.Targets"]`
	d := diag.Errorf(diag.Usage, "%s has no %s", awkward, remedy.Replace).WithFix("add %s", remedy.Target(target.MustParse(awkward), target.MustParse("a.c")))
	assert.Equal(t, awkward+" has no Options.Replace (fix: add "+awkward+", a.c in Request.Targets)", d.Error())
	assert.Equal(t, awkward+" has no --replace (fix: add --target '"+awkward+"' --target a.c)", d.ForCommand(nil).Error())
}
