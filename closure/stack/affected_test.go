package stack_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// In this repository edge reads app, which reads net, which calls a shared module.
var repository = files{
	"README.md": "Read me.",
	"modules/vpc/main.tf": `
resource "x_y" "vpc" { cidr = "10.0.0.0/16" }
resource "x_y" "log" { days = 7 }
output "id" { value = x_y.vpc.id }`,
	"live/net/main.tf": inBucket("net") + `
module "vpc" { source = "../../modules/vpc" }
module "dns" {
  source  = "acme/dns/x"
  version = "1.0.0"
}
resource "x_y" "stamp" { at = timestamp() }
output "vpc" { value = module.vpc.id }
output "zone" { value = module.dns.zone }`,
	"live/app/main.tf": inBucket("app") + fromBucket("net", `"net"`) + `
resource "x_y" "web" { vpc = data.terraform_remote_state.net.outputs.vpc }
resource "x_y" "record" { zone = data.terraform_remote_state.net.outputs.zone }
output "url" { value = x_y.web.url }`,
	"live/edge/main.tf": inBucket("edge") + fromBucket("app", `"app"`) + `
resource "x_y" "cdn" { origin = data.terraform_remote_state.app.outputs.url }
resource "x_y" "waf" {}`,
}

const wholeChain = "0 live/net: module.vpc.x_y.vpc; 1 live/app: x_y.web; 2 live/edge: x_y.cdn"

func TestAChangeReachesOnlyWhatReadsIt(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, want string }{
		{"README.md", "Read", "Skip", ""},
		{"modules/vpc/main.tf", "", "# A comment.\n", ""},
		{"modules/vpc/main.tf", "/16", "/8", wholeChain},
		{"modules/vpc/main.tf", "7", "30", "0 live/net: module.vpc.x_y.log"},
		{"modules/vpc/main.tf", `resource "x_y" "log" { days = 7 }`, "", "0 live/net: -module.vpc.x_y.log"},
		{"live/net/main.tf", "1.0.0", "2.0.0", "0 live/net: module.dns; 1 live/app: x_y.record"},
		{"live/net/main.tf", `output "zone" { value = module.dns.zone }`, "", "0 live/net: -output.zone; 1 live/app: x_y.record"},
		{"live/net/main.tf", `"net"`, `"moved"`, "0 live/net: *; 1 live/app: x_y.record x_y.web; 2 live/edge: x_y.cdn"},
		{"live/app/main.tf", "x_y.web.url", "x_y.web.id", "0 live/app:; 1 live/edge: x_y.cdn"},
		{"live/edge/main.tf", `"waf" {}`, `"waf" { on = true }`, "0 live/edge: x_y.waf"},
		{"live/edge/moved.tf", "", "moved {\nfrom = x_y.old\nto = x_y.waf\n}", "0 live/edge:"},
		{"live/new/main.tf", "", inBucket("new"), "0 live/new: *"},
	} {
		impact := affected(t, repository, repository.edited(t, c.file, c.old, c.replacement), stack.Options{})
		assert.Equal(t, c.want, outline(impact), c)
	}
}

func TestTheDocument(t *testing.T) {
	after := repository.edited(t, "modules/vpc/main.tf", "/16", "/8")
	impact := affected(t, repository, after, stack.Options{Dir: "live", SkipRoots: []string{"edge"}})
	document, err := json.Marshal(impact)
	require.NoError(t, err)
	const edit = `{"origin": "module.vpc.x_y.vpc", "cause": "edited", "detail": "cidr", "range": {"file": "../modules/vpc/main.tf", "line": 2, "column": 1, "end_line": 2}}`
	const read = `{"origin": "x_y.web", "cause": "upstream", "root": "net", "output": "vpc", "range": {"file": "app/main.tf", "line": 12, "column": 1, "end_line": 12}}`
	assert.JSONEq(t, `{"format_version": "1.0", "searched": "live", "unaffected": [], "diagnostics": [], "roots": [
		{"dir": "net", "stage": 0, "after": [], "everything": false, "blocks": ["module.vpc.x_y.vpc"], "removed": [], "others": ["output.vpc"],
		 "reasons": {"module.vpc.x_y.vpc": `+edit+`, "output.vpc": `+edit+`}, "volatile": ["x_y.stamp"]},
		{"dir": "app", "stage": 1, "after": ["net"], "everything": false, "blocks": ["x_y.web"], "removed": [], "others": ["output.url"],
		 "reasons": {"x_y.web": `+read+`, "output.url": `+read+`}}]}`, string(document))

	var again stack.Impact
	require.NoError(t, json.Unmarshal(document, &again))
	assert.Equal(t, impact, &again)
}

func TestEveryWayToReadAnOutput(t *testing.T) {
	const state = "data.terraform_remote_state.net"
	base := repository.without("live/edge").with(files{
		"live/other/main.tf":     inBucket("other") + `output "vpc" { value = 1 }`,
		"modules/reader/main.tf": "variable \"net\" {}\nresource \"x_y\" \"vpc\" { v = var.net.vpc }\nresource \"x_y\" \"zone\" { v = var.net.zone }",
		"modules/remote/main.tf": "variable \"key\" {}\n" + fromBucket("s", "var.key") + `output "all" { value = data.terraform_remote_state.s.outputs }`,
	})
	const each = "data \"terraform_remote_state\" \"each\" {\nfor_each = toset([\"net\", \"other\"])\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = each.key }\n}\n"
	const counted = "data \"terraform_remote_state\" \"off\" {\ncount = 0\nbackend = \"s3\"\nconfig = { bucket = \"b\", key = \"net\" }\n}\n"
	const remote = "module \"r\" {\nsource = \"../../modules/remote\"\nkey = \"net\"\n}\n"
	for _, c := range []struct{ declarations, reads, readsOther string }{
		{"", state + `.outputs["vpc"]`, state + `["outputs"]["zone"]`},
		{"", `lookup(` + state + `.outputs, "vpc", null)`, `lookup(` + state + `.outputs, "zone", "")`},
		{"", `"${try(` + state + `.outputs.vpc.id, "")}-x"`, `[for z in ` + state + `.outputs.zone : z]`},
		{"", `jsonencode(` + state + `.outputs)`, "1"},
		{"", state + `.outputs[lower("VPC")]`, "1"},
		{"", state + `[*].outputs.vpc`, "1"},
		{"", `x_y.other[` + state + `.outputs.vpc]`, "1"},
		{"locals {\ns = " + state + "\nnet = local.s.outputs\n}\n", "local.net.vpc", "local.net.zone"},
		{"locals { both = { net = " + state + ".outputs } }\n", "local.both.net.vpc", "1"},
		{each, `data.terraform_remote_state.each["net"].outputs.vpc`, `data.terraform_remote_state.each["other"].outputs.vpc`},
		{each, `data.terraform_remote_state.each[lower("NET")].outputs.vpc`, `data.terraform_remote_state.each[lower("NET")].outputs.zone`},
		{counted, `data.terraform_remote_state.off[0].outputs.vpc`, `data.terraform_remote_state.off[0].outputs.zone`},
		{remote, "module.r.all.vpc", "module.r.all.zone"},
		{remote, "module.r", "1"},
	} {
		before := base.with(files{"live/app/main.tf": inBucket("app") + fromBucket("net", `"net"`) + c.declarations +
			fmt.Sprintf("resource \"x_y\" \"reader\" { v = %s }\nresource \"x_y\" \"other\" { v = %s }", c.reads, c.readsOther)})
		impact := affected(t, before, before.edited(t, "modules/vpc/main.tf", "/16", "/8"), stack.Options{})
		assert.Equal(t, "0 live/net: module.vpc.x_y.vpc; 1 live/app: x_y.reader", outline(impact), c)
	}

	before := base.with(files{"live/app/main.tf": inBucket("app") + fromBucket("net", `"net"`) + `
module "local" {
  source = "../../modules/reader"
  net    = data.terraform_remote_state.net.outputs
}
module "remote" {
  source = "a/b/c"
  net    = data.terraform_remote_state.net.outputs
}
resource "x_y" "waits" { depends_on = [data.terraform_remote_state.net] }
output "all" { value = data.terraform_remote_state.net.outputs }`})
	impact := affected(t, before, before.edited(t, "modules/vpc/main.tf", "/16", "/8"), stack.Options{})
	assert.Equal(t, "[module.remote module.local.x_y.vpc output.all] true", fmt.Sprint(impact.Roots[1].Changed()))
}

func TestAnUnresolvedLinkCountsForAllThatItMightMean(t *testing.T) {
	before := repository.edited(t, "live/app/main.tf", `key = "net" }`+"\n}", "key = var.key }\n}\nvariable \"key\" {}")
	impact := affected(t, before, before.edited(t, "modules/vpc/main.tf", "/16", "/8"), stack.Options{})
	assert.Equal(t, wholeChain, outline(impact))
	assert.Len(t, withCode(impact.Diagnostics, diag.UnresolvedLink), 1)
	assert.True(t, impact.Roots[1].Reasons[impact.Roots[1].Blocks[0]].Uncertain)
}

func TestARootThatCannotBeReadMayReadAnything(t *testing.T) {
	broken := repository.with(files{"live/app/broken.tf": `resource "x_y" {`})
	impact := affected(t, broken, broken.edited(t, "modules/vpc/main.tf", "7", "30"), stack.Options{})
	assert.Equal(t, "0 live/net: module.vpc.x_y.log; 1 live/app: *; 2 live/edge: x_y.cdn", outline(impact))
	assert.Empty(t, affected(t, broken, broken, stack.Options{}).Roots)
	require.Len(t, withCode(impact.Diagnostics, diag.UnreadableRoot), 1)
	assert.Equal(t, "live/app/broken.tf:1", impact.Diagnostics[0].Range.String())

	const fromApp = "0 live/app: *; 1 live/edge: x_y.cdn"
	assert.Equal(t, fromApp, outline(affected(t, repository, broken, stack.Options{})))
	assert.Equal(t, fromApp, outline(affected(t, broken, repository, stack.Options{})))
	assert.Equal(t, fromApp, outline(affected(t, broken, broken.with(files{"live/app/data/x.json": "{}"}), stack.Options{})))
	assert.Equal(t, fromApp, outline(affected(t, repository, repository.with(files{"live/app/main.tf": "{"}), stack.Options{})))

	impact = affected(t, repository, repository.with(files{"modules/vpc/main.tf": "{"}), stack.Options{})
	assert.Equal(t, "0 live/net: *; 1 live/app: x_y.record x_y.web; 2 live/edge: x_y.cdn", outline(impact))
}

func TestADeletedRootIsNamedAndReachesItsReaders(t *testing.T) {
	impact := affected(t, repository, repository.without("live/app"), stack.Options{})
	assert.Equal(t, "0 live/app: * -x_y.record -x_y.web -data.terraform_remote_state.net -output.url; 1 live/edge: x_y.cdn", outline(impact))
	assert.True(t, impact.Roots[0].Deleted)
	assert.Len(t, withCode(impact.Diagnostics, diag.RootDeleted), 1)
}

func TestDeletedRootsComeInTheOrderOfDestruction(t *testing.T) {
	order := func(after files) (dirs []string) {
		for _, root := range affected(t, repository, after, stack.Options{}).Roots {
			dirs = append(dirs, fmt.Sprint(root.Stage, " ", root.Dir))
		}
		return dirs
	}
	assert.Equal(t, []string{"0 live/edge", "1 live/app", "2 live/net"}, order(repository.without("live").with(files{"live/README": ""})))
	assert.Equal(t, []string{"0 live/edge", "1 live/app"}, order(repository.without("live/edge").edited(t, "live/app/main.tf", "x_y.web.url", "1")))

	// edge must read net in place of app before app can go.
	after := repository.without("live/app").edited(t, "modules/vpc/main.tf", "/16", "/8").with(files{
		"live/edge/main.tf": inBucket("edge") + fromBucket("net", `"net"`) + `resource "x_y" "cdn" { v = data.terraform_remote_state.net.outputs.vpc }`,
	})
	assert.Equal(t, []string{"0 live/net", "1 live/edge", "2 live/app"}, order(after))
}

func TestARemovedOutputIsNamedWithItsReaders(t *testing.T) {
	impact := affected(t, repository, repository.edited(t, "live/net/main.tf", `output "zone" { value = module.dns.zone }`, ""), stack.Options{})
	assert.Equal(t, "map[output.zone:[live/app]]", fmt.Sprint(impact.Roots[0].Readers))
}

func TestAStateThatIsNoRootsForCertainMayBeAnys(t *testing.T) {
	const inPipeline = "variable \"stage\" { default = \"dev\" }\nresource \"x_y\" \"web\" { v = data.terraform_remote_state.net.outputs.vpc }\n"
	for name, changes := range map[string]files{
		"no backend":    {"live/net/main.tf": strings.Replace(repository["live/net/main.tf"], inBucket("net"), `provider "x" {}`, 1)},
		"another key":   {"live/net/main.tf": strings.Replace(repository["live/net/main.tf"], `"net"`, `"placeholder"`, 1)},
		"another stage": {"live/app/main.tf": backend("s3", "") + fromBucket("net", "var.stage") + inPipeline, "live/dev/main.tf": inBucket("dev")},
		"a backend file": {
			"live/net/main.tf": strings.Replace(repository["live/net/main.tf"], `"net"`, `"placeholder"`, 1), "live/net/prod.tfbackend": `key = "net"`,
			"live/partial/main.tf": backend("s3", "") + "output \"vpc\" { value = 1 }",
		},
		"a shared backend file": {
			"live/net/main.tf": strings.Replace(repository["live/net/main.tf"], `"net"`, `"placeholder"`, 1), "prod.tfbackend": `key = "net"`,
			"live/partial/main.tf": backend("s3", "") + "output \"vpc\" { value = 1 }",
		},
		"in a module": {"live/app/main.tf": inBucket("app") + `module "net" { source = "acme/remote-state/x" }`},
	} {
		before := repository.with(changes)
		assert.Contains(t, outline(affected(t, before, before.edited(t, "modules/vpc/main.tf", "/16", "/8"), stack.Options{})), "1 live/app:", name)
	}
}

func TestAPipelineMayGiveAStageAnotherValueThanItsDefault(t *testing.T) {
	reader := fromBucket("s", `"${var.stage}/net"`) + "variable \"stage\" { default = \"dev\" }\n" + `resource "x_y" "a" { v = data.terraform_remote_state.s.outputs.id }`
	const id = `output "id" { value = 1 }`
	before := files{
		"dev/net/main.tf": inBucket("dev/net") + id, "prod/net/main.tf": inBucket("prod/net") + id,
		"devices/main.tf": inBucket("devices") + reader, "dev/app/main.tf": inBucket("a") + reader, "keyed/main.tf": inBucket("app-dev") + reader,
	}
	assert.Equal(t, "0 prod/net:; 1 devices: x_y.a", outline(affected(t, before, before.edited(t, "prod/net/main.tf", "1", "2"), stack.Options{})))
}

func TestWhatIsHandedTheLocationOfAStateMayReadIt(t *testing.T) {
	const id = `output "id" { value = 1 }`
	sources := files{
		"net/main.tf": inBucket("prod/net") + id, "word/main.tf": inBucket("word") + id, "file/main.tf": inBucket("prod/db.tfstate") + id,
		"gcs/main.tf": backend("gcs", `bucket = "g"; prefix = "prod/dns"`) + id, "partial/main.tf": backend("s3", `bucket = "p"`) + id,
		"disk/main.tf":  backend("local", "") + id,
		"cloud/main.tf": "terraform {\ncloud {\norganization = \"o\"\nworkspaces { name = \"vpc-prod\" }\n}\n}\n" + id,
	}
	for arguments, want := range map[string]string{
		`network = { key = "prod/net" }`:                 "net?",
		`network = "s3://b/prod/net"`:                    "net?",
		`db = "${terraform.workspace}/db.tfstate"`:       "file? gcs? partial?",
		`from = "../disk/terraform.tfstate"`:             "disk? partial?",
		`zone = "prod/dns"`:                              "gcs?",
		`workspace = "vpc-prod"`:                         "cloud?",
		`from = ["b", "word"]`:                           "word?",
		`names = ["word", "prod/other", "10.0.0.0/8"]`:   "",
		`name = "${terraform.workspace}/${timestamp()}"`: "",
		`global_remote_state = true`:                     "",
	} {
		for name, text := range map[string]string{
			"app/main.tf":        inBucket("app") + "module \"m\" {\nsource = \"acme/m/x\"\n" + arguments + "\n}",
			"app/object.tf":      inBucket("app") + "data \"aws_s3_object\" \"o\" {\n" + arguments + "\n}",
			"app/terragrunt.hcl": "terraform { source = \"tfr:///acme/m/x?version=1.0.0\" }\ninputs = {\n" + arguments + "\n}",
		} {
			s := load(t, sources.with(files{name: text}), stack.Options{})
			assert.Equal(t, want, sourcesOf(s, "app"), text)
			assert.Empty(t, s.Diagnostics(), text)
		}
	}
}

func TestWhatMayFailOrUpgradeARootAffectsIt(t *testing.T) {
	before := files{
		"a/main.tf":          inBucket("a") + "variable \"v\" {\nvalidation {\ncondition = var.v < 2\nerror_message = \"No.\"\n}\n}",
		"a/terraform.tfvars": "v = 1",
	}
	impact := affected(t, before, before.edited(t, "a/terraform.tfvars", "1", "2"), stack.Options{})
	assert.Equal(t, "[var.v] true", fmt.Sprint(impact.Roots[0].Changed()))
	for name, text := range map[string]string{"a/.terraform.lock.hcl": `provider "a.example/b/c" { version = "1.0.0" }`, "a/engine.tf": `terraform { required_version = "1.15.0" }`} {
		assert.Equal(t, "0 a: *", outline(affected(t, before, before.with(files{name: text}), stack.Options{})), name)
	}
}

func TestARootThatHasMovedWithItsStateIsNotDeleted(t *testing.T) {
	after := repository.without("live/app").with(files{"live/web/main.tf": repository["live/app/main.tf"]})
	impact := affected(t, repository, after, stack.Options{})
	assert.Equal(t, "0 live/web: *; 1 live/edge: x_y.cdn", outline(impact))
	assert.Empty(t, impact.Diagnostics)
}

func TestACycleIsNamed(t *testing.T) {
	before := repository.with(files{"live/net/loop.tf": fromBucket("app", `"app"`) + `resource "x_y" "rule" { to = data.terraform_remote_state.app.outputs.url }`})
	impact := affected(t, before, before.edited(t, "modules/vpc/main.tf", "/16", "/8"), stack.Options{})
	assert.Equal(t, "0 live/app: x_y.web; 0 live/net: x_y.rule module.vpc.x_y.vpc; 1 live/edge: x_y.cdn", outline(impact))
	assert.Equal(t, []string{"these roots read each other in a cycle: live/app, live/net"}, withCode(impact.Diagnostics, diag.RootCycle))

	// A guess along which nothing has passed gives way.
	before = repository.with(files{"live/net/loop.tf": fromBucket("any", "terraform.workspace") + `resource "x_y" "rule" { to = data.terraform_remote_state.any.outputs.url }`})
	impact = affected(t, before, before.edited(t, "live/net/main.tf", "1.0.0", "2.0.0"), stack.Options{})
	assert.Equal(t, "0 live/net: module.dns; 1 live/app: x_y.record", outline(impact))
	assert.Empty(t, withCode(impact.Diagnostics, diag.RootCycle))
}

func TestCallersAddAndSkipLinks(t *testing.T) {
	after := repository.edited(t, "modules/vpc/main.tf", "7", "30")
	options := stack.Options{AddLinks: []stack.Link{{Reader: "live/edge", Source: "live/net"}}}
	assert.Equal(t, "0 live/net: module.vpc.x_y.log; 1 live/edge: *", outline(affected(t, repository, after, options)))
	options.AddLinks[0].Blocks = []target.Block{target.NewBlock(target.Address{}, target.Resource, "x_y.waf")}
	assert.Equal(t, "0 live/net: module.vpc.x_y.log; 1 live/edge: x_y.waf", outline(affected(t, repository, after, options)))

	after = repository.edited(t, "modules/vpc/main.tf", "/16", "/8")
	options = stack.Options{SkipLinks: []stack.Link{{Reader: "live/edge", Source: "**"}}}
	assert.Equal(t, "0 live/net: module.vpc.x_y.vpc; 1 live/app: x_y.web", outline(affected(t, repository, after, options)))
}

func TestFilesThatOnlyACommandLineNames(t *testing.T) {
	const body = "variable \"size\" {}\nresource \"x_y\" \"sized\" { v = var.size }\nresource \"x_y\" \"other\" {}"
	before := files{
		"a/main.tf": inBucket("a") + body, "b/main.tf": backend("s3", "") + body, "c/main.tf": inBucket("c"),
		"a/terraform.tfvars": "size = 1", "a/envs/prod.tfvars": "size = 1", "vars/all.tfvars": "size = 1\nunused = 1", "prod.tfbackend": `key = "1"`,
	}
	for _, c := range []struct{ file, old, replacement, want string }{
		{"a/terraform.tfvars", "1", "2", "0 a: x_y.sized"},
		{"a/envs/prod.tfvars", "1", "2", "0 a: x_y.sized"},
		{"a/envs/prod.tfvars", "1", "1 # the same", ""},
		{"a/envs/prod.tfvars", "1", "{", "0 a: x_y.sized"},
		{"vars/all.tfvars", "size = 1", "size = 2", "0 a: x_y.sized; 0 b: x_y.sized"},
		{"vars/all.tfvars", "unused = 1", "unused = 2", ""},
		{"c/lent.tfvars", "", "size = 3", "0 a: x_y.sized; 0 b: x_y.sized"},
		{"prod.tfbackend", "1", "2", "0 a: *; 0 b: *; 0 c: *"},
		{"backend/server.conf", "", "port = 1", "0 b: *"},
	} {
		assert.Equal(t, c.want, outline(affected(t, before, before.edited(t, c.file, c.old, c.replacement), stack.Options{})), c)
	}
}

func TestAFileForACommandLineIsKnownByItsContent(t *testing.T) {
	const body = "variable \"size\" {}\nresource \"x_y\" \"sized\" { v = var.size }"
	roots := files{"a/main.tf": backend("s3", "") + body, "a/below/main.tf": inBucket("below") + body}
	for _, c := range []struct{ file, text, want string }{
		{"a/envs/prod.hcl", `key = "1"`, "0 a: *; 0 a/below: *"},
		{"a/prod.s3.conf", `bucket = "1"`, "0 a: *; 0 a/below: *"},
		{"envs/state.tfvars", `key = "1"`, "0 a: *; 0 a/below: *"},
		{"a/server.conf", "key = \"k\"\nport = 1", ""},
		{"a/envs/prod.json", `{"size": 1}`, "0 a: x_y.sized; 0 a/below: x_y.sized"},
		{"a/dashboard.json", `{"size": 1, "title": ""}`, ""},
		{"a/list.json", `[1, "${"]`, ""},
		{"a/terraform.tfvars", "size = 1", "0 a: x_y.sized; 0 a/below: x_y.sized"},
	} {
		before := roots.with(files{c.file: c.text})
		assert.Equal(t, c.want, outline(affected(t, before, before.edited(t, c.file, "1", "2"), stack.Options{})), c)
	}

	before := files{"a/main.tf": inBucket("a") + body, "b/main.tf": inBucket("b") + body, "a/envs/prod.tfvars": "size = 1"}
	impact := affectedWithLink(t, before, before.edited(t, "a/envs/prod.tfvars", "1", "2"), "b/envs", "../a/envs")
	assert.Equal(t, "0 a: x_y.sized; 0 b: x_y.sized", outline(impact))
}

func TestARootWithFilesForBothEnginesMayBeRunByEither(t *testing.T) {
	const block = `resource "x_y" "a" { v = 1 }`
	before := files{
		"calls/main.tf": inBucket("calls") + `module "m" { source = "../m" }`, "m/main.tf": block, "m/main.tofu": block,
		"both/backend.tf": inBucket("both"), "both/main.tf": block, "both/main.tofu": strings.Replace(block, "1", "10", 1),
		"both/shared.tf": `resource "x_y" "b" { v = 1 }`, "tofu/main.tofu": inBucket("tofu") + block,
	}
	for name, want := range map[string]string{
		"m/main.tf": "0 calls: module.m.x_y.a", "m/main.tofu": "0 calls: *",
		"both/main.tf": "0 both: *", "both/main.tofu": "0 both: x_y.a", "both/shared.tf": "0 both: x_y.b", "tofu/main.tofu": "0 tofu: x_y.a",
	} {
		assert.Equal(t, want, outline(affected(t, before, before.edited(t, name, "= 1", "= 2"), stack.Options{})), name)
	}
	assert.Equal(t, "0 both: *", outline(affected(t, before, before.without("both/main.tofu"), stack.Options{})))
	assert.Empty(t, affected(t, before, before.edited(t, "both/main.tf", "1", "2"), stack.Options{OpenTofu: true}).Roots)
}

func TestAComputedSourceMayBeAnyModule(t *testing.T) {
	before := repository.with(files{"live/edge/m.tf": "locals { m = \"vpc\" }\n" + `module "m" { source = "../../modules/${local.m}" }`})
	impact := affected(t, before, before.edited(t, "modules/vpc/main.tf", "7", "30"), stack.Options{})
	assert.Equal(t, "0 live/edge: module.m; 0 live/net: module.vpc.x_y.log", outline(impact))
}

func TestAnEditThatNoRootAccountsForIsNamed(t *testing.T) {
	after := repository.edited(t, "modules/vpc/main.tf", "", "# A comment.\n").
		with(files{"scratch/main.tf": `resource "x_y" "a" {}`, "vars/a.tfvars": "unused = 1", "common.hcl": "", "notes.txt": "", "old/main.tf": ""})
	impact := affected(t, repository, after, stack.Options{SkipRoots: []string{"old"}})
	assert.Empty(t, impact.Roots)
	assert.Equal(t, []string{"no root accounts for the changes to common.hcl, scratch/main.tf, vars/a.tfvars"}, withCode(impact.Diagnostics, diag.NotARoot))
}
