package stack_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
)

// readFiles appends to each file in turn, and returns those for which the root app is affected.
func readFiles(t *testing.T, f, others files) string {
	t.Helper()
	var read []string
	before := others.with(f)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		impact := affected(t, before, before.with(files{name: before[name] + "\nedited = 1\n"}), stack.Options{})
		if slices.ContainsFunc(impact.Roots, func(r stack.AffectedRoot) bool { return r.Dir == "app" }) {
			read = append(read, name)
		}
	}
	if len(read) == len(others) {
		return "all"
	}
	return strings.Join(read, " ")
}

var dataFiles = files{
	"README.md": "", "app/README.md": "", "app/code.zip": "", "app/prod.json": "", "app/src/main.py": "",
	"lib/main.py": "", "teams/a.json": "", "teams/notes.txt": "", "teams/old/b.json": "",
}

func TestFilesThatBlocksRead(t *testing.T) {
	uses := func(expression string) string { return `resource "x_y" "a" { v = ` + expression + " }\n" }
	each := func(collection, expression string) string {
		return "resource \"x_y\" \"a\" {\nfor_each = " + collection + "\nv = " + expression + "\n}\n"
	}
	const archive = "data \"archive_file\" \"z\" {\nsource_dir = \"${path.module}/src\"\noutput_path = \"${path.module}/${var.any}.zip\"\n}\n"
	for text, want := range map[string]string{
		uses(`file("prod.json")`):                                                    "app/prod.json",
		uses(`file("${path.module}/../teams/${var.stage}.json")`):                    "teams/a.json teams/old/b.json",
		uses(`file(var.any)`):                                                        "all",
		uses(`file(var.key)`):                                                        "all",
		uses(`file(var.loose)`):                                                      "lib/main.py teams/a.json",
		uses(`file({ a = "prod.json", b = "code.zip" }[var.any])`):                   "app/code.zip app/prod.json",
		uses(`[for name in [] : file(name)]`):                                        "",
		uses(`try(file(null), file("${path.module}/"), "")`):                         "",
		uses(`templatefile("outer.tftpl", {})`):                                      "lib/main.py",
		uses(`templatefile("${var.any}/outer.tftpl", {})`):                           "all",
		uses(`[for f in fileset(var.any, "*.txt") : file("${var.any}/${f}")]`):       "teams/notes.txt",
		each(`fileset("../teams", "*.{json,yaml}")`, `file("../teams/${each.key}")`): "teams/a.json",
		each(`{ a = { f = "../lib/main.py" } }`, `filemd5(each.value.f)`):            "lib/main.py",
		each(`{}`, `file(each.value)`):                                               "",

		uses(`"${path.module}/src"`):                                             "app/src/main.py",
		uses(`"sh ${path.module}/src/main.py --fast"`):                           "app/src/main.py",
		uses(`jsonencode({ a = { b = { c = { d = { e = "*" } } } }, f = "*" })`): "",
		uses(`"${path.module}/src/*.py"`):                                        "app/src/main.py",
		uses(`"."`):                                                              "app/README.md app/code.zip app/prod.json app/src/main.py",
		uses(`"${var.any}.json"`):                                                "app/prod.json",
		uses(`var.loose`):                                                        "lib/main.py teams/a.json",
		each(`toset(["lib"])`, `"../${each.key}"`):                               "lib/main.py",
		uses(`yamldecode(file("paths.yaml")).code`):                              "lib/main.py",
		uses(`"${local.top}/lib"`) + `locals { top = "${path.module}/.." }`:      "lib/main.py",
		uses(`[basename(dirname(path.cwd)), split("/", abspath(path.root))[2]]`): "",
		uses(`[join(".", var.any), "${var.any}.${var.any}", "${var.any}/*"]`):    "",
		`resource "x_y" "a" { tags = { dir = abspath("..") } }`:                  "",

		uses(`filebase64sha256("../lib/dist/code.zip")`):                    "lib/main.py",
		uses(`fileset("../lib/dist", "**")`):                                "lib/main.py",
		uses(`try(file("../lib/optional.json"), "")`):                       "",
		`data "archive_file" "z" { source_dir = "../lib/dist/${var.any}" }`: "lib/main.py",
		`data "archive_file" "z" { source_dir = "../teams/old" }`:           "teams/old/b.json",

		archive + uses(`filemd5(data.archive_file.z.output_path)`):                            "app/src/main.py",
		`resource "x_y" "b" { name = "../lib/${var.any}" }` + "\n" + uses(`file(x_y.b.name)`): "lib/main.py",
		`module "m" { source = "acme/m/x" }`:                                                  "app/code.zip app/prod.json app/src/main.py",
		`module "m" { source = "git::https://example.com/r.git//lib?ref=main" }`:              "app/code.zip app/prod.json app/src/main.py lib/main.py",
	} {
		f := files{
			"app/main.tf": inBucket("app") + text, "app/outer.tftpl": `${file("../lib/main.py")}`, "app/paths.yaml": "code: ../lib",
			"app/variables.tf":  "variable \"any\" {}\nvariable \"loose\" {}\nvariable \"stage\" { default = \"dev\" }\nvariable \"key\" { default = \"~/key\" }",
			"app/envs/a.tfvars": `loose = "../lib/main.py"`, "app/envs/b.tfvars": `loose = "../teams/a.json"`,
		}
		assert.Equal(t, want, readFiles(t, f, dataFiles), text)
	}
}

func TestFilesThatAProgramMayBuildFrom(t *testing.T) {
	const own = "app/code.zip app/prod.json app/src/main.py"
	for _, c := range []struct{ arguments, script, want string }{
		{`program = ["sh", "../tools/build.sh"]`, "# See ../teams.\ndate", own},
		{`program = ["sh", "../tools/build.sh"]`, `tar c "$TOP/lib"`, own + " lib/main.py"},
		{`program = ["sh", "../tools/build.sh"]`, `cat $(dirname $0)/../teams/$1.json`, own + " teams/a.json"},
		{`program = ["${path.module}/../tools/build.sh"]`, `open(top / "lib")`, own + " lib/main.py"},
		{`program = ["sh", terraform.workspace, "a"]`, "", "all"},
		{`program = ["sh", "../tools/build.sh", terraform.workspace]`, "", own},
		{`program = ["bash", "-c", "cat ../teams/notes.txt"]`, "", own + " teams/notes.txt"},
		{"program = [\"make\"]\nworking_dir = \"../lib\"", "", own + " lib/main.py"},
		{"program = [\"pack\"]\nquery = { from = \"../teams/old\" }", "", own + " teams/old/b.json"},
		{`program = ["cargo", "build", "--manifest-path=../crate"]`, "", own + " lib/main.py"},
	} {
		f := files{
			"app/main.tf":    inBucket("app") + "data \"external\" \"e\" {\n" + c.arguments + "\n}\n" + `resource "x_y" "a" { v = filemd5(data.external.e.result.path) }`,
			"tools/build.sh": c.script, "crate/Cargo.toml": `lib = { path = "../lib" }`,
		}
		assert.Equal(t, c.want, readFiles(t, f, dataFiles), c)
	}
}

func TestFilesThatAProgramComesToThroughOthers(t *testing.T) {
	const shell, python, node = `["sh", "../tools/a.sh"]`, `["python3", "../tools/a.py"]`, `["node", "../tools/a.js"]`
	const opens = `open("../data/a.json")`
	for name, c := range map[string]struct {
		program string
		scripts files
	}{
		"a module beside it":   {python, files{"tools/a.py": "import helper", "tools/helper.py": opens}},
		"a dotted module":      {python, files{"tools/a.py": "from lib.util import f", "lib/util.py": opens}},
		"a package":            {python, files{"tools/a.py": "from lib import util", "lib/util.py": opens}},
		"a module that is run": {`["python3", "-m", "lib.util"]`, files{"app/lib/util.py": opens}},
		"no extension":         {node, files{"tools/a.js": `require("../lib/util")`, "lib/util.js": opens}},
		"an index":             {node, files{"tools/a.js": `import a from "../lib"`, "lib/index.js": opens}},
		"a Makefile":           {`["make"]`, files{"app/Makefile": "a:\n\tcat $(TOP)/data/a.json"}},
		"a package's script":   {`["npm", "run", "a"]`, files{"app/package.json": `{"scripts": {"a": "node bin/a.js"}}`, "app/bin/a.js": `read("data/a.json")`}},
		"a plain file":         {`["sh", "../tools/run"]`, files{"tools/run": opens}},
		"a glob":               {shell, files{"tools/a.sh": "for f in ../lib/*.sh; do . $f; done", "lib/b.sh": opens}},
		"a default":            {shell, files{"tools/a.sh": "cat ${FILE:-../data/a.json}"}},
		"another directory":    {shell, files{"tools/a.sh": "cd ../lib\n./b.sh", "lib/b.sh": opens}},
		"a computed script":    {`["sh", "../tools/${terraform.workspace}.sh"]`, files{"tools/a.sh": opens}},
		"a space":              {`["sh", "../my tools/a.sh"]`, files{"my tools/a.sh": opens}},
		"a computed directory": {"[\"make\"]\nworking_dir = \"../lib/${terraform.workspace}\"", files{"lib/a/Makefile": "a:\n\tcat ../../data/a.json"}},
	} {
		f := c.scripts.with(files{"app/main.tf": inBucket("app") + "data \"external\" \"e\" {\nprogram = " + c.program + "\n}"})
		assert.Equal(t, "data/a.json", readFiles(t, f, files{"data/a.json": "", "data/b.json": ""}), name)
	}
}

func TestAShellScriptReadsBesideItselfOnlyIfItAsksWhereItIs(t *testing.T) {
	for script, want := range map[string]string{"date": "", `tar c "$(dirname "$0")"`: "notes.txt"} {
		f := files{"app/terragrunt.hcl": `locals { a = run_cmd("../a.sh") }`, "app/main.tf": "", "a.sh": script}
		assert.Equal(t, want, readFiles(t, f, files{"notes.txt": "", "README.md": ""}), script)
	}
}

func TestFilesThatTerragruntReads(t *testing.T) {
	others := files{
		"README.md": "", "account.json": "", "app/src/main.py": "", "lib/main.py": "", "teams/a.json": "", "teams/notes.txt": "",
		"stages/dev.tfvars": "", "stages/prod.hcl": "", "stages/prod.tfvars": "",
	}
	inTerraform := func(block string) string { return "terraform {\n" + block + "\n}" }
	for text, want := range map[string]string{
		`inputs = { top = get_repo_root(), unused = "../lib" }`:                                                   "",
		`inputs = { v = "${get_terragrunt_dir()}/src" }`:                                                          "app/src/main.py",
		`inputs = { v = "${get_repo_root()}/teams/${get_env("A")}.json" }`:                                        "teams/a.json",
		`inputs = { v = file("../teams/${lower(get_env("A"))}.txt") }`:                                            "teams/notes.txt",
		`locals { a = mark_as_read("${get_repo_root()}/lib") }`:                                                   "lib/main.py",
		`locals { a = [for f in mark_glob_as_read("../teams/{*.json,**/*.json}") : file(f)] }`:                    "teams/a.json",
		`locals { a = run_cmd("--terragrunt-quiet", "../tools/settings.py") }`:                                    "account.json app/src/main.py",
		`inputs = { v = file("${run_cmd("git", "rev-parse", "--show-toplevel")}/lib/main.py") }`:                  "lib/main.py",
		`inputs = jsondecode(read_tfvars_file("../stages/${lower(get_env("A"))}.tfvars"))`:                        "stages/dev.tfvars stages/prod.tfvars",
		`inputs = { v = read_tfvars_file(find_in_parent_folders("stages/${get_env("A")}.tfvars")) }`:              "stages/dev.tfvars stages/prod.tfvars",
		`inputs = { v = read_terragrunt_config("../reads/${lower(get_env("A"))}.hcl").locals.v }`:                 "teams/notes.txt",
		`include "a" { path = "../stages/${get_env("A")}.hcl" }`:                                                  "stages/prod.hcl",
		`include "a" { path = "../stages/${lower(get_env("A"))}.hcl" }`:                                           "all",
		inTerraform(`before_hook "a" { execute = ["cp", "-r", "../lib", "."] }`):                                  "app/src/main.py lib/main.py",
		inTerraform("before_hook \"a\" {\nexecute = [\"make\"]\nworking_dir = \"../l${get_env(\"A\")}\"\n}"):      "lib/main.py",
		inTerraform(`before_hook "a" { execute = ["echo", "hello"] }`):                                            "",
		inTerraform(`extra_arguments "a" { arguments = ["-var-file=../stages/p${get_env("A")}"] }`):               "stages/prod.hcl stages/prod.tfvars",
		inTerraform(`extra_arguments "a" { optional_var_files = [get_env("A", "")] }`):                            "all",
		inTerraform(`extra_arguments "a" { arguments = ["-var-file=${get_env("A")}"] }`):                          "all",
		inTerraform(`extra_arguments "a" { arguments = ["-var-file", get_env("A")] }`):                            "all",
		inTerraform(`extra_arguments "a" { arguments = ["-var", get_env("A"), "-parallelism=${get_env("B")}"] }`): "",
		inTerraform(`source = "git::https://example.com/m.git?ref=v1"`):                                           "app/src/main.py stages/dev.tfvars stages/prod.tfvars",
	} {
		f := files{
			"app/terragrunt.hcl": text, "tools/settings.py": `find_upwards("account.json")`, "reads/a.hcl": `locals { v = file("../teams/notes.txt") }`,
			"app/main.tf": "variable \"v\" {}\nvariable \"top\" {}\n" + `resource "x_y" "a" { v = [var.v, "${var.top}/nothing"] }`,
		}
		assert.Equal(t, want, readFiles(t, f, others), text)
	}
}

func TestAPathClimbsFromWhereALinkedModuleIs(t *testing.T) {
	for _, expression := range []string{`file("${path.module}/../data/a.txt")`, `"${path.module}/../data"`} {
		before := files{
			"app/main.tf":      inBucket("app") + `module "m" { source = "./m" }`,
			"shared/m/main.tf": `resource "x_y" "a" { v = ` + expression + " }", "shared/data/a.txt": "1",
		}
		after := before.edited(t, "shared/data/a.txt", "1", "2")
		assert.Equal(t, "0 app: module.m.x_y.a", outline(affectedWithLink(t, before, after, "app/m", "../shared/m")), expression)
	}
}

func TestASourceClimbsFromWhereALinkedModuleIs(t *testing.T) {
	before := files{
		"app/main.tf": inBucket("app") + `module "m" { source = "./m" }`, "app/n/main.tf": "",
		"shared/m/main.tf": `module "n" { source = "../n" }`, "shared/n/main.tf": `resource "x_y" "a" { v = 1 }`,
	}
	after := before.edited(t, "shared/n/main.tf", "1", "2")
	assert.Equal(t, "0 app: module.m.module.n.x_y.a", outline(affectedWithLink(t, before, after, "app/m", "../shared/m")))
}

type withSubmodule struct {
	fstest.MapFS
	commit string
}

func (s withSubmodule) AbsentSubmodules() map[string]string {
	return map[string]string{"shared": s.commit}
}

func TestASubmoduleThatIsNotCheckedOutAffectsWhatReadsIt(t *testing.T) {
	f := files{
		"calls/main.tf":       inBucket("a") + "module \"m\" { source = \"../shared/vpc\" }\noutput \"id\" { value = module.m.id }",
		"reads/main.tf":       inBucket("b") + `resource "x_y" "a" { v = try(jsondecode(file("../shared/a.json")), null) }`,
		"runs/terragrunt.hcl": `terraform { source = "../shared//vpc" }`,
		"sets/terragrunt.hcl": `inputs = try(read_terragrunt_config("../shared/a.hcl").inputs, {})`,
		"other/main.tf":       inBucket("c"),
	}
	for commit, want := range map[string]string{"1": "", "2": "0 calls: module.m; 0 reads: x_y.a; 0 runs: *; 0 sets: *"} {
		impact, err := stack.Affected(t.Context(), withSubmodule{f.fs(), "1"}, withSubmodule{f.with(files{"README.md": ""}).fs(), commit}, stack.Options{})
		require.NoError(t, err)
		assert.Equal(t, want, outline(impact))
		assert.Empty(t, impact.Diagnostics)
	}
}
