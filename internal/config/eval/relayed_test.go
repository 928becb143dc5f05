package eval

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/target"
)

func TestAPathThroughTerraformDataNamesOneFile(t *testing.T) {
	const resources = `
resource "terraform_data" "package" {
  count = 1
  input = { filename = "app.zip" }
}
resource "terraform_data" "relay" { input = terraform_data.package[0].output }
resource "terraform_data" "frozen" {
  input = "app.zip"
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "computed" { input = terraform_data.frozen.id }
resource "terraform_data" "loop" { input = terraform_data.loop.output }`
	digest := func(path, content string) Digest {
		module := parse(t, nil, resources, "locals { hash = filemd5("+path+") }")
		root := New(module, Inputs{FS: fstest.MapFS{"app.zip": {Data: []byte(content)}}, Dir: "."})
		hash := root.Named(target.Local, "hash").Value
		_, known := hash.Known()
		assert.False(t, known, path)
		return root.Digest(hash)
	}
	for _, path := range []string{"terraform_data.package[0].output.filename", "terraform_data.relay.output.filename"} {
		assert.Empty(t, digest(path, "one").Doubt, path)
		assert.NotEqual(t, digest(path, "one").Sum, digest(path, "two").Sum, path)
	}
	for _, path := range []string{"terraform_data.frozen.output", "terraform_data.computed.output", "terraform_data.package[0].id", "terraform_data.loop.output"} {
		assert.NotZero(t, digest(path, "one").Gaps&UnknownPath, path)
	}
}
