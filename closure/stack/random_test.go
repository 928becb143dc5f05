package stack_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// TestRandomRepositories applies linked roots, edits any file, and applies them again in their order.
// Each root in which the engine then finds something to do, or fails, must be in the answer.
// TFCLOSURE_TEST_SEEDS=FROM-TO runs other seeds. Every sixth is under Terragrunt.
func TestRandomRepositories(t *testing.T) {
	var from, to uint64
	_, err := fmt.Sscanf(cmp.Or(os.Getenv("TFCLOSURE_TEST_SEEDS"), "0-2"), "%d-%d", &from, &to)
	require.NoError(t, err, "TFCLOSURE_TEST_SEEDS")
	for seed := from; seed <= to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := newRandomRepository(seed)
			w := enginetest.New(t, []string{"terraform", "tofu"}[seed%2], enginetest.Files(g.files))
			require.NoError(t, exec.Command(enginetest.Need(t, "git"), "init", "--quiet", w.Dir).Run())
			_, err := g.apply(w, true)
			require.NoError(t, err)
			for range g.edits {
				before := maps.Clone(g.files)
				name := g.edit(w)
				impact := affected(t, before, g.files, stack.Options{})
				changed, err := g.apply(w, false)
				var named []string
				for _, root := range impact.Roots {
					named = append(named, root.Dir)
				}
				t.Logf("%s: %d changed, %d named", name, len(changed), len(named))
				assert.Subset(t, named, changed, "%s is now:\n%s\nand was:\n%s", name, g.files[name], before[name])
				if err != nil { // the edit has broken a root
					break
				}
			}
		})
	}
}

type randomRepository struct {
	*rand.Rand
	files         files
	roots         []string
	outputs       [][]string
	tokens, edits int
	isTerragrunt  bool
}

// token returns a text that an edit can replace.
func (g *randomRepository) token() string {
	g.tokens++
	return fmt.Sprint("tok", g.tokens)
}

func (g *randomRepository) add(name, text string) {
	g.files[name] += regexp.MustCompile("TOKEN").ReplaceAllStringFunc(text, func(string) string { return g.token() }) + "\n"
}

func pick[T any](g *randomRepository, choices ...T) T { return choices[g.IntN(len(choices))] }

func newRandomRepository(seed uint64) *randomRepository {
	g := &randomRepository{Rand: rand.New(rand.NewPCG(seed, 25)), files: files{}, edits: 3, isTerragrunt: seed%6 == 0}
	for name, text := range map[string]string{
		"README.md": "TOKEN", "shared/a.txt": "TOKEN", "shared/b.txt": "TOKEN", "shared/teams/a.json": `"TOKEN"`, "shared/teams/b.json": `"TOKEN"`,
		"shared/index.yaml":       "file: b.txt\nvalue: TOKEN\nother: TOKEN",
		"shared/outer.tftpl":      `TOKEN ${file("${top}/shared/a.txt")}`,
		"modules/inner/data.txt":  "TOKEN",
		"modules/inner/main.tf":   "variable \"v\" {}\n" + `output "v" { value = [var.v, "TOKEN", file("${path.module}/data.txt")] }`,
		"modules/wrapper/main.tf": "variable \"v\" {}\nmodule \"m\" {\nsource = \"../inner\"\nv = var.v\n}\noutput \"v\" { value = module.m.v }\n" + `resource "terraform_data" "own" { input = "TOKEN" }`,
	} {
		g.add(name, text)
	}
	if g.isTerragrunt {
		g.edits = 2
		g.add("root.hcl", `
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/../${basename(get_terragrunt_dir())}.tfstate" }
}
inputs = merge({ top = get_repo_root() }, jsondecode(read_tfvars_file("${get_repo_root()}/stages/${get_env("STAGE")}.tfvars")))`)
		g.add("live/env.hcl", `locals { v = "TOKEN" }`)
		g.add("stages/dev.tfvars", "")
		g.add("stages/prod.tfvars", "")
	}
	for i := range 3 {
		g.addRoot(i)
	}
	return g
}

// randomRoot says where the parts of one root are written.
type randomRoot struct {
	dir, main, unit, top, modules string
	inputs, values                []string
}

func (g *randomRepository) addRoot(i int) {
	r := &randomRoot{dir: fmt.Sprint("live/r", i), top: "../..", modules: "../../modules"}
	r.main, r.unit = r.dir+"/main.tf", r.dir+"/terragrunt.hcl"
	isGenerated := g.isTerragrunt && g.IntN(2) == 0
	if isGenerated {
		r.dir, r.unit = fmt.Sprint("live/.terragrunt-stack/r", i), fmt.Sprintf("catalog/r%d/terragrunt.hcl", i)
	}
	if g.isTerragrunt {
		r.main, r.top, r.modules = fmt.Sprintf("modules/r%d/main.tf", i), "${var.top}", ".."
		g.add(r.main, `variable "top" {}`)
		source := fmt.Sprintf(`"${get_repo_root()}/modules//r%d"`, i)
		g.add(r.unit, includeRoot+"terraform { source = "+pick(g, source, `get_env("STAGE") == "far" ? "git::http://127.0.0.1/m.git?ref=v1" : `+source)+" }")
	} else {
		g.add(r.main, backend("local", ""))
	}
	var outputs []string
	for k := range 4 {
		name := fmt.Sprintf("n%d%d", i, k)
		value := g.value(r, name, isGenerated)
		if i > 0 && (k == 0 || g.IntN(4) == 0) {
			value = "[" + value + ", " + g.upstream(r, name, g.IntN(i)) + "]"
		}
		if g.IntN(4) == 0 {
			g.add(r.main, fmt.Sprintf("module %q {\nsource = \"%s/%s\"\nv = %s\n}", name, r.modules, pick(g, "inner", "wrapper"), value))
			value = "module." + name + ".v"
		}
		g.add(r.main, fmt.Sprintf(`resource "terraform_data" %q { input = %s }`, name, value))
		if k == 0 || g.IntN(2) == 0 {
			g.add(r.main, fmt.Sprintf("output %q { value = %s }", name, pick(g, value, "terraform_data."+name+".output")))
			outputs = append(outputs, name)
		}
	}
	if g.isTerragrunt {
		g.add(r.unit, "inputs = {\n"+strings.Join(r.inputs, "\n")+"\n}")
	}
	if isGenerated {
		g.add("live/terragrunt.stack.hcl", fmt.Sprintf("unit \"r%d\" {\nsource = \"../catalog/r%[1]d\"\npath = \"r%[1]d\"\nvalues = { %s }\n}", i, strings.Join(r.values, ", ")))
	}
	g.roots, g.outputs = append(g.roots, r.dir), append(g.outputs, outputs)
}

// value returns an expression, and adds the files that it comes from.
func (g *randomRepository) value(r *randomRoot, name string, isGenerated bool) string {
	dir := path.Dir(r.main)
	if g.IntN(5) < 3 && (!g.isTerragrunt || g.IntN(2) != 0) {
		g.add(dir+"/data/"+name+".txt", "TOKEN")
		return strings.ReplaceAll(pick(g, `"TOKEN"`, `file("data/`+name+`.txt")`, `filemd5(format("%s/data/%s.txt", path.module, "`+name+`"))`,
			`file("TOP/shared/${lower("A")}.txt")`, `[for f in fileset("TOP/shared/teams", "*.json") : file("TOP/shared/teams/${f}")]`,
			`fileset("TOP/shared", "**/*.json")`, `yamldecode(file("TOP/shared/index.yaml")).value`, `fileexists("TOP/shared/teams/b.json")`,
			`file("TOP/shared/${yamldecode(file("TOP/shared/index.yaml")).file}")`, `templatefile("TOP/shared/outer.tftpl", { top = "TOP" })`,
			`file("TOP/shared/${terraform.workspace == "default" ? "b" : "a"}.txt")`), "TOP", r.top)
	}
	g.add(r.main, fmt.Sprintf(`variable %q { default = "TOKEN" }`, name))
	switch assignment := name + ` = "TOKEN"`; {
	case !g.isTerragrunt:
		g.add(dir+pick(g, "/terraform.tfvars", "/a.auto.tfvars", "/unused.tfvars"), assignment)
	case isGenerated && g.IntN(2) == 0:
		r.inputs, r.values = append(r.inputs, name+" = values."+name), append(r.values, assignment)
	case g.IntN(3) == 0:
		g.add("stages/prod.tfvars", assignment)
	default:
		r.inputs = append(r.inputs, pick(g, assignment, name+` = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.v`,
			name+` = file("${get_repo_root()}/shared/${get_env("LETTER", "a")}.txt")`, name+` = run_cmd("cat", "${get_repo_root()}/shared/b.txt")`))
	}
	return "var." + name
}

// upstream returns an expression for an output of an earlier root.
func (g *randomRepository) upstream(r *randomRoot, name string, source int) string {
	output := pick(g, g.outputs[source]...)
	if g.isTerragrunt {
		g.add(r.main, fmt.Sprintf("variable \"up_%s\" {}", name))
		g.add(r.unit, fmt.Sprintf("dependency %q {\nconfig_path = \"${get_repo_root()}/%s\"\nmock_outputs = { more = \"TOKEN\" }\n"+
			"mock_outputs_merge_strategy_with_state = \"shallow\"\n}", name, g.roots[source]))
		r.inputs = append(r.inputs, fmt.Sprintf("up_%s = jsonencode([dependency.%[1]s.outputs.%s, dependency.%[1]s.outputs.more])", name, output))
		return "var.up_" + name
	}
	place := pick(g, `"../r%d"`, `"${path.module}/../r%d"`, `abspath("../r%d")`, `"../${terraform.workspace == "default" ? "r%d" : "none"}"`, `replace("../x%d", "x", "r")`)
	g.add(r.main, fmt.Sprintf("data \"terraform_remote_state\" %q {\nbackend = \"local\"\nconfig = { path = \"${"+place+"}/terraform.tfstate\" }\n}", name, source))
	outputs := "data.terraform_remote_state." + name + ".outputs"
	g.add(r.main, fmt.Sprintf("locals { %s = %s }", name, outputs))
	return pick(g, outputs+"."+output, "local."+name+`["`+output+`"]`, "lookup("+outputs+`, "`+output+`", "TOKEN")`, "jsonencode("+outputs+")")
}

// edit changes, adds or removes one file, and returns its name.
func (g *randomRepository) edit(w *enginetest.Workspace) string {
	name := pick(g, slices.Sorted(maps.Keys(g.files))...)
	tokens := regexp.MustCompile(`tok\d+\b`).FindAllString(g.files[name], -1)
	outputs := regexp.MustCompile(`(?m)^output "n.*$`).FindAllString(g.files[name], -1)
	switch kind := g.IntN(10); {
	case kind == 0:
		name = "shared/teams/" + g.token() + ".json"
		g.add(name, `"TOKEN"`)
	case kind == 1 && path.Ext(name) != ".tf" && path.Ext(name) != ".hcl":
		delete(g.files, name)
		require.NoError(w.T, os.Remove(w.Path(name)))
		return name
	case kind < 3 && len(outputs) > 0:
		g.files[name] = strings.Replace(g.files[name], pick(g, outputs...), "", 1)
	case len(tokens) > 0:
		g.files[name] = regexp.MustCompile(pick(g, tokens...)+`\b`).ReplaceAllString(g.files[name], g.token())
	default:
		g.add(name, "# TOKEN")
	}
	w.Write(enginetest.Files{name: g.files[name]})
	return name
}

// apply returns the roots that had something to apply. It stops at one that fails, which counts among them.
func (g *randomRepository) apply(w *enginetest.Workspace, isFirst bool) (changed []string, _ error) {
	run := func(dir string, args ...string) ([]byte, error) {
		cmd := w.Command(args...)
		if g.isTerragrunt {
			environment := append(cmd.Environ(), "STAGE=prod", "TG_NON_INTERACTIVE=true", "TG_TF_PATH="+cmd.Path)
			cmd = exec.Command(enginetest.Need(w.T, "terragrunt"), args...)
			cmd.Env = environment
		}
		cmd.Dir = w.Path(dir)
		printed, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s: %w: %s", dir, err, printed)
		}
		return printed, err
	}
	if g.files["live/terragrunt.stack.hcl"] != "" {
		if _, err := run("live", "stack", "generate"); err != nil {
			return nil, err
		}
	}
	for _, dir := range g.roots {
		if isFirst && !g.isTerragrunt {
			if _, err := run(dir, "init"); err != nil {
				return nil, err
			}
		}
		printed, err := run(dir, "apply", "-auto-approve", "-no-color")
		if !bytes.Contains(printed, []byte("No changes.")) {
			changed = append(changed, dir)
		}
		if err != nil {
			return changed, err
		}
	}
	return changed, nil
}
