package values_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/values"
)

func TestSecretsAreFoundWhereverTheyComeFrom(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"main.tf": `
variable "filed" { sensitive = true }
variable "fleeting" { ephemeral = true }
variable "fields" {
  type      = object({ pin = number, keys = list(string) })
  sensitive = true
}
variable "defaulted" {
  sensitive = true
  default   = "a default"
}
variable "mixed" { type = map(object({ user = string, password = string })) }
variable "joined" {}
resource "terraform_data" "later" {}
module "each" {
  source   = "./m"
  for_each = var.mixed
  user     = each.value.user
  password = each.value.password
}
module "literal" {
  source   = "./m"
  password = { one = "an argument", two = file("key.txt"), three = "${terraform_data.later.output}${var.joined}" }
}`,
		"marks.tf":         `resource "terraform_data" "marked" { input = ["in the open", sensitive("by the function")] }`,
		"spaced.tf":        `locals { spaced = sensitive ("after a space") }`,
		"m/main.tf":        "variable \"user\" { default = null }\nvariable \"password\" { sensitive = true }",
		"key.txt":          "from a file",
		"terraform.tfvars": "filed = \"from tfvars\"\nmixed = { a = { user = \"alice\", password = \"a field\" } }",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := config.Load(files, ".", config.Options{})
	require.NoError(t, err)

	secrets := values.Secrets(tree, values.Given{
		Environment: map[string]string{"fleeting": "from the environment"},
		Vars:        []values.Var{{Name: "fields", Value: `{ pin = 123456, keys = ["an element"] }`}, {Name: "joined", Value: "in a template"}},
	})
	assert.ElementsMatch(t, []string{
		"from tfvars", "from the environment", "123456", "an element", "a default", "a field", "an argument", "from a file", "in a template", "by the function", "after a space",
	}, secrets)
}
