package eval_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

const (
	expressionsPerSeed = 600
	conversionsPerSeed = 80
)

// resources gives values that the engines know and the evaluator does not.
const resources = `
resource "terraform_data" "u" { input = { s = "a", n = 1, b = true, l = ["b", "a"], m = { a = 1, b = "x" } } }
resource "terraform_data" "m" { for_each = toset(["a", "b"]) }
resource "terraform_data" "l" { count = 2 }
`

// recorded stands in for the state of resources.
func recorded(address target.Address) (cty.Value, bool) {
	input, _ := eval.DecodeJSON([]byte(`{"s": "a", "n": 1, "b": true, "l": ["b", "a"], "m": {"a": 1, "b": "x"}}`))
	return cty.ObjectVal(map[string]cty.Value{"id": cty.StringVal(address.String()), "input": input}), true
}

var randomFiles = enginetest.Files{
	"d/a.txt": "a", "d/b.yml": "", "d/.c.txt": "", "d/binary": "\xff", "d/s/b.txt": "", "d/s/t/a.txt": "", "d/t/s/a.yaml": "", "e/a.txt": "",
	"t/plain": "${a}!", "t/whole": "${a}", "t/branch": "%{ if true }x%{ else }${c}%{ endif }", "t/broken": "${",
	"t/nested": `-${templatefile("t/plain", { a = 1 })}`,
}

func seeds(t *testing.T, usual uint64) (first, last uint64) {
	last = usual
	if chosen := os.Getenv("TFCLOSURE_TEST_SEEDS"); chosen != "" {
		_, err := fmt.Sscanf(chosen, "%d-%d", &first, &last)
		require.NoError(t, err)
	}
	return first, last
}

func load(t *testing.T, files enginetest.Files) *values.Source {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := config.Load(fsys, ".", config.Options{})
	require.NoError(t, err)
	return values.Of(tree, values.Given{})
}

func evaluate(t *testing.T, root *eval.Scope, source string) *eval.Value {
	expr, err := hclsafe.ParseExpression([]byte(source), "case", hcl.InitialPos)
	require.NoError(t, err, source)
	return root.Evaluate(expr).Value
}

// conversion passes a value through a module whose variable, or output, has a type.
type conversion struct{ argument, variable, override, output string }

func (c conversion) addTo(files enginetest.Files, name string) {
	files["main.tf"] += fmt.Sprintf("module %q {\nsource = \"./%[1]s\"\n%s\n}\n", name, c.argument)
	files[name+"/main.tf"] = fmt.Sprintf("variable \"v\" {\n%s\n}\noutput \"v\" {\nvalue = var.v\n%s\n}\n", c.variable, c.output)
	if c.override != "" {
		files[name+"/override.tf"] = fmt.Sprintf("variable \"v\" {\n%s\n}\n", c.override)
	}
}

func (g *generator) conversion(typedOutputs bool) conversion {
	form := g.choose(6)
	ty, value := g.typed(1+g.choose(3), form > 2)
	switch {
	case form == 0 && typedOutputs:
		return conversion{argument: "v = " + value(), output: "type = " + ty}
	case form <= 2:
		return conversion{argument: "v = " + value(), variable: "type = " + ty}
	}
	c := conversion{
		argument: g.oneOf("", "v = null", "v = "+value()),
		variable: fmt.Sprintf("type = %s\ndefault = %s\nnullable = %s", ty, value(), g.oneOf("true", "false")),
	}
	otherType := "type = " + strings.NewReplacer(`"a"`, `"z"`, "1)", "5)", "number", "string", "b = ", "c = optional(string, 7), b = ").Replace(ty)
	if strings.Contains(otherType, "{ a = ") && form > 3 {
		c.override = g.oneOf(otherType, "default = "+value(), otherType+"\ndefault = "+value())
	}
	return c
}

// isAccepted reports whether the conversion succeeds, as no try can catch one that fails.
func (c conversion) isAccepted(t *testing.T) bool {
	files := enginetest.Files{"main.tf": resources}
	c.addTo(files, "c")
	// The engines check every type and default that is written, even one that is not used.
	for i, unused := range []conversion{{variable: c.variable, override: c.override}, {variable: c.variable}, {variable: c.override}} {
		if !strings.Contains(unused.variable, "default =") {
			unused.argument = "v = null"
		}
		unused.addTo(files, fmt.Sprint("unused", i))
	}
	source := load(t, files)
	source.Inputs.Recorded = recorded
	v, isKnown := evaluate(t, source.Root(), "[module.c.v, module.unused0.v, module.unused1.v, module.unused2.v]").Known()
	if !isKnown {
		return false
	}
	all := v.AsValueSlice()
	return !strings.Contains(c.variable, "nullable = false") || !all[1].IsNull() && !all[2].IsNull()
}

// disagreement compares all that is known of a value with what an engine gave, and returns the first difference.
func disagreement(ours *eval.Value, theirs cty.Value) string {
	if constant, isKnown := ours.Known(); isKnown {
		if printed(constant) != printed(theirs) {
			return fmt.Sprintf("ours is %s, theirs %s", printed(constant), printed(theirs))
		}
		return ""
	}
	ty := theirs.Type()
	if elements := ours.Elements(); elements != nil {
		if theirs.IsNull() || !ty.IsListType() && !ty.IsTupleType() && len(elements) > 0 || theirs.LengthInt() != len(elements) {
			return fmt.Sprintf("ours has %d elements, theirs is %s", len(elements), printed(theirs))
		}
		for i, element := range theirs.AsValueSlice() {
			if found := disagreement(elements[i], element); found != "" {
				return found
			}
		}
	} else if fields, rest := ours.Fields(); rest == nil && (len(fields) > 0 || !theirs.IsNull()) {
		if theirs.IsNull() || !ty.IsMapType() && !ty.IsObjectType() || theirs.LengthInt() != len(fields) {
			return fmt.Sprintf("ours has %d fields, theirs is %s", len(fields), printed(theirs))
		}
		for name, field := range theirs.AsValueMap() {
			if fields[name] == nil {
				return "ours lacks " + name
			}
			if found := disagreement(fields[name], field); found != "" {
				return found
			}
		}
	}
	return ""
}

func printed(v cty.Value) string {
	text, err := ctyjson.Marshal(v, cty.DynamicPseudoType)
	if err != nil {
		return v.GoString()
	}
	return string(text)
}

// engineResults applies the workspace. It returns a tuple for each expression: of its
// value, or empty if it fails. That is null for a value that a state cannot hold.
func engineResults(t *testing.T, w *enginetest.Workspace, expressions []string) []cty.Value {
	w.Write(enginetest.Files{"results.tf": "output \"all\" {\nvalue = [for v in [\ntry([" + strings.Join(expressions, "], []),\ntry([") +
		"], []),\n] : try([v, jsonencode(v)][0], null)]\n}\n"})
	w.Run("get")
	w.Run("apply", "-auto-approve")
	var applied struct{ Outputs struct{ All json.RawMessage } }
	require.NoError(t, json.Unmarshal(w.Read("terraform.tfstate"), &applied))
	all, err := ctyjson.Unmarshal(applied.Outputs.All, cty.DynamicPseudoType)
	require.NoError(t, err)
	return all.AsValueSlice()
}

func TestRandomExpressionsAgreeWithTheEngines(t *testing.T) {
	first, last := seeds(t, 0)
	enginetest.Each(t, func(t *testing.T, engine string) {
		for seed := first; seed <= last; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { compareWithEngine(t, engine, seed) })
		}
	})
}

func compareWithEngine(t *testing.T, engine string, seed uint64) {
	files := enginetest.Files{"main.tf": resources}
	var expressions []string
	notes := map[string]conversion{}
	for i := range uint64(expressionsPerSeed) { // in pairs that differ in one choice
		expressions = append(expressions, newGenerator(seed, i/2, int(i%2*(4+i%13))).anyExpression())
	}
	for i := range uint64(conversionsPerSeed) {
		if c := newGenerator(seed, i, 0).conversion(strings.HasSuffix(engine, "terraform")); c.isAccepted(t) {
			c.addTo(files, fmt.Sprint("c", i))
			expressions = append(expressions, fmt.Sprintf("module.c%d.v", i))
			notes[expressions[len(expressions)-1]] = c
		}
	}
	require.Greater(t, len(notes), conversionsPerSeed/2, "too few conversions succeed")
	w := enginetest.New(t, engine, randomFiles)
	w.Write(files)
	for link, to := range map[string]string{"d/link.txt": "a.txt", "e/link": "../d/s", "e/broken": "none"} {
		require.NoError(t, os.Symlink(to, w.Path(link)))
	}
	source := load(t, files)
	source.Inputs.FS = os.DirFS(w.Dir)
	root := source.Root()

	unknowns, failures := 0, 0
	byDigest := map[eval.Sum]int{}
	results := engineResults(t, w, expressions)
	for i, theirs := range results {
		if theirs.IsNull() {
			continue
		}
		expression := expressions[i]
		tried := evaluate(t, root, "try(["+expression+"], [])")
		found := disagreement(tried, theirs)
		if theirs.LengthInt() == 0 {
			failures++
		} else if found == "" {
			found = disagreement(evaluate(t, root, expression), theirs.AsValueSlice()[0])
		}
		if found != "" {
			t.Errorf("%s %v\n%s", expression, notes[expression], found)
		}
		if _, isKnown := tried.Known(); !isKnown && !strings.Contains(expression+notes[expression].argument, "terraform_data") {
			unknowns++
		}
		digest := root.Digest(tried)
		if other, found := byDigest[digest.Sum]; found && digest.Doubt == "" && printed(results[other]) != printed(theirs) {
			t.Errorf("one digest for\n%s\n%s", expressions[other], expression)
		}
		byDigest[digest.Sum] = i
	}
	t.Logf("of %d expressions %d fail, and %d are unknown though they read no resource", len(results), failures, unknowns)
	assert.Less(t, unknowns, len(results)/7)
	assert.Less(t, failures, len(results)*6/10)
}
