package stack_test

import (
	"context"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/diag"
)

func TestWhichDirectoriesAreRoots(t *testing.T) {
	f := files{
		"backend/main.tf":                      inBucket("a") + `module "m" { source = "../called" }`,
		"backend/.terraform/modules/x/main.tf": `provider "x" {}`,
		"both/main.tf":                         inBucket("both"), "backend/more.tf": `module "both" { source = "../both" }`,
		"called/main.tf":                        `provider "x" {}`,
		"cloud/main.tf.json":                    `{"terraform": {"cloud": {"organization": "o"}}}`,
		"plain/main.tf":                         `resource "x_y" "a" {}`,
		"provider/a.tfstate.tf":                 "\ufeffprovider \"x\" {\r\n}\r\n",
		"tofu/main.tofu":                        `provider "x" {}`,
		"units/terragrunt.hcl":                  "",
		"units/app/terragrunt.hcl":              "include { path = find_in_parent_folders() }\nterraform { source = \"../..//source\" }",
		"units/app/.terragrunt-cache/x/main.tf": `provider "x" {}`,
		"source/main.tf":                        backend("s3", ""),
	}
	s := load(t, f, stack.Options{})
	assert.Equal(t, []string{"backend", "both", "cloud", "provider", "tofu", "units/app"}, dirsOf(s))
	assert.Empty(t, s.Diagnostics())

	s = load(t, f, stack.Options{AddRoots: []string{"pl*/"}, SkipRoots: []string{"units", "./t*", "**/cloud"}})
	assert.Equal(t, []string{"backend", "both", "plain", "provider"}, dirsOf(s))
	assert.Equal(t, []string{"app"}, dirsOf(load(t, f, stack.Options{Dir: "units"})))
	assert.Equal(t, []string{"."}, dirsOf(load(t, f, stack.Options{Dir: "backend"})))
	assert.Len(t, withCode(load(t, f, stack.Options{Dir: "plain"}).Diagnostics(), diag.NotARoot), 1)
}

func TestAModuleThatIsCalledThroughALinkIsNoRoot(t *testing.T) {
	fsys := files{"app/main.tf": inBucket("a") + `module "m" { source = "./modules/m" }`, "shared/m/main.tf": `provider "x" {}`}.fs()
	fsys["app/modules"] = &fstest.MapFile{Data: []byte("../shared"), Mode: fs.ModeSymlink}
	s, err := stack.Load(t.Context(), fsys, stack.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"app"}, dirsOf(s))
	assert.Empty(t, s.Diagnostics())
}

func TestWrongOptionsAreRefused(t *testing.T) {
	fsys := files{"a/main.tf": inBucket("a")}.fs()
	for _, options := range []stack.Options{
		{Dir: "/a"}, {Dir: "missing"}, {AddRoots: []string{"missing"}}, {SkipRoots: []string{"["}},
		{AddLinks: []stack.Link{{Reader: "a", Source: "missing"}}}, {AddLinks: []stack.Link{{Reader: "a", Source: "a", Output: "missing"}}},
	} {
		_, err := stack.Load(t.Context(), fsys, options)
		assert.ErrorIs(t, err, diag.Usage, options)
	}
	_, err := stack.Affected(t.Context(), nil, fsys, stack.Options{})
	assert.ErrorIs(t, err, diag.Usage)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = stack.Load(ctx, fsys, stack.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAStateIsLinkedByItsIdentity(t *testing.T) {
	const id = `output "id" { value = 1 }`
	cloud := func(workspaces string) string {
		return "terraform {\ncloud {\norganization = \"o\"\nworkspaces { " + workspaces + " }\n}\n}\n"
	}
	sources := files{
		"dev/main.tf":       inBucket("dev/net") + id,
		"prod/main.tf":      inBucket("prod/net") + id,
		"silent/main.tf":    inBucket("test/net"),
		"other/main.tf":     backend("s3", `bucket = "other"; key = "dev/net"`) + id,
		"spaces/main.tf":    backend("s3", `bucket = "b"; key = "state"; workspace_key_prefix = "team"`) + id,
		"gcs/main.tf":       backend("gcs", `bucket = "b"; prefix = "net"`) + id,
		"azure/main.tf":     backend("azurerm", `storage_account_name = "s"; container_name = "c"`) + id,
		"local/main.tf":     `provider "x" {}` + "\n" + id,
		"apart/main.tf":     backend("local", `path = "../states/apart.tfstate"`) + id,
		"named/main.tf":     cloud(`name = "Named"`) + id,
		"tagged/main.tf":    cloud(`tags = ["x"]`) + id,
		"http/main.tf":      backend("http", `address = "https://example.com/state/net"`) + id,
		"moved/main.tf":     inBucket("overridden") + id,
		"moved/override.tf": inBucket("effective"),
	}
	const s3, read = "backend = \"s3\"\n", `data "terraform_remote_state" "s" {` + "\n"
	for text, want := range map[string]string{
		fromBucket("s", `"dev/net"`):    "dev",
		fromBucket("s", `"effective"`):  "moved",
		fromBucket("s", `"overridden"`): "apart? azure? dev? gcs? http? local? moved? named? other? prod? spaces? tagged?",
		fromBucket("s", `local.key`) + "locals { key = format(\"%s/net\", lower(var.env)) }\nvariable \"env\" { default = \"PROD\" }": "dev? prod?",
		fromBucket("s", `var.key`) + `variable "key" { default = "prod/net" }`:                                                        "prod",
		fromBucket("s", `"${var.from_file}/net"`) + `variable "from_file" { default = "prod" }`:                                       "dev",
		fromBucket("s", `"${var.loose}/net"`) + `variable "loose" { default = "prod" }`:                                               "dev? prod?",
		fromBucket("s", `"${terraform.workspace}/net"`):                                                                               "dev? prod?",
		fromBucket("s", `join("/", [var.env, "net"])`) + `variable "env" {}`:                                                          "dev? prod?",
		fromBucket("s", `var.b ? "dev/net" : "effective"`) + `variable "b" {}`:                                                        "dev? moved?",
		fromBucket("s", `var.key`) + `variable "key" {}`:                                                                              "dev? moved? prod? spaces?",
		fromBucket("s", `"team/blue/state"`):                                                                                          "spaces",
		fromBucket("s", `"env:/blue/dev/net"`):                                                                                        "dev",

		read + s3 + "workspace = terraform.workspace\nconfig = { bucket = \"b\", key = \"state\", workspace_key_prefix = \"team\" }\n}": "spaces",
		read + s3 + "config = merge(var.c, { key = \"dev/net\" })\n}\nvariable \"c\" {}":                                                "dev? other?",
		read + "backend = \"gcs\"\nconfig = { bucket = \"b\", prefix = \"net/\" }\n}":                                                   "gcs",
		read + "backend = \"azurerm\"\nconfig = { storage_account_name = \"s\", container_name = \"c\", key = \"k\" }\n}":               "azure?",
		read + "backend = \"local\"\nconfig = { path = \"${path.module}/../local/terraform.tfstate\" }\n}":                              "local",
		read + "backend = \"local\"\nconfig = { path = abspath(\"../states/apart.tfstate\") }\n}":                                       "apart",
		read + "backend = \"local\"\nconfig = { path = \"/checkout/local/terraform.tfstate\" }\n}":                                      "local?",
		read + "backend = \"http\"\nconfig = { address = \"https://example.com/state/net\" }\n}":                                        "http",
		read + "backend = \"http\"\nconfig = { address = \"${var.url}/net\" }\n}\nvariable \"url\" {}":                                  "http?",
		read + "backend = \"remote\"\nconfig = { organization = \"o\", workspaces = { name = \"Named\" } }\n}":                          "named",
	} {
		reader := files{
			"app/main.tf":          inBucket("app") + text + "\n" + `resource "x_y" "a" { id = data.terraform_remote_state.s.outputs.id }`,
			"app/terraform.tfvars": `from_file = "dev"`, "app/envs/dev.tfvars": `loose = "dev"`,
		}
		s := load(t, sources.with(reader), stack.Options{})
		assert.Equal(t, want, sourcesOf(s, "app"), text)
		isResolved := want != "" && want[len(want)-1] != '?'
		assert.Equal(t, isResolved, len(s.Diagnostics()) == 0, "%s\n%v", text, s.Diagnostics())
	}
	for workspace, want := range map[string]string{"named": "named", "blue": "tagged?"} {
		text := `data "tfe_outputs" "s" { workspace = "` + workspace + "\" }\n" + `resource "x_y" "a" { id = data.tfe_outputs.s.values.id }`
		withOrganization := files{"app/main.tf": inBucket("app") + text}.edited(t, "app/main.tf", "{ workspace = \""+workspace+"\" }", "{\norganization = \"o\"\nworkspace = \""+workspace+"\"\n}")
		assert.Equal(t, want, sourcesOf(load(t, sources.with(withOrganization), stack.Options{}), "app"))
	}
}

func TestALinkNamesItsOutputAndItsReaders(t *testing.T) {
	links := slices.Collect(load(t, repository, stack.Options{}).Links())
	require.Len(t, links, 3)
	assert.Equal(t, "live/app live/net vpc", links[0].Reader+" "+links[0].Source+" "+links[0].Output)
	assert.Equal(t, "x_y.web", links[0].Blocks[0].String())
	assert.Equal(t, "live/app/main.tf:7", links[0].Range.String())
}

func TestNoSecretReachesADiagnostic(t *testing.T) {
	s := load(t, files{"app/main.tf": inBucket("app") + fromBucket("a", "var.key") + `
variable "key" {
  sensitive = true
  default   = "SECRET"
}
data "terraform_remote_state" "b" {
  backend = "http"
  config  = { address = "https://me:SECRET@example.com/s?token=SECRET", password = "SECRET" }
}`}, stack.Options{})
	require.Len(t, s.Diagnostics(), 2)
	for _, d := range s.Diagnostics() {
		assert.NotContains(t, d.Error(), "SECRET")
	}
}
