package estate

import (
	"fmt"
	"strings"
)

// SharedFile is the file of a [Repository] that every root uses.
const SharedFile = "modules/labels/main.tf"

// Repository returns the files of a repository of root modules. Each root has 10 resources, reads
// the state of an earlier root, and calls one remote module and 3 of 20 shared ones. Each of
// those has 30 resources, and calls the module of [SharedFile].
func Repository(roots int) map[string]string {
	const modules, calls = 20, 3
	files := map[string]string{SharedFile: `variable "name" {}
resource "terraform_data" "label" { input = "${var.name}-v1" }
output "id" { value = terraform_data.label.output }
`}
	for m := range modules {
		dir := fmt.Sprintf("modules/m%d/", m)
		files[dir+"variables.tf"] = "variable \"name\" {}\nvariable \"network\" {}\n"
		files[dir+"main.tf"] = "module \"labels\" {\n  source = \"../labels\"\n  name = var.name\n}\n" + chain(dir, 30, "[module.labels.id, var.network]")
		files[dir+"outputs.tf"] = "output \"id\" { value = terraform_data.r29.id }\n"
	}
	for r := range roots {
		dir := rootDir(r)
		files[dir+"/backend.tf"] = fmt.Sprintf("terraform {\n  backend \"s3\" {\n    bucket = \"states\"\n    key = %q\n  }\n}\n", dir)
		var text strings.Builder
		network := `"none"`
		if r > 0 {
			network = "data.terraform_remote_state.up.outputs.id"
			fmt.Fprintf(&text, "data \"terraform_remote_state\" \"up\" {\n  backend = \"s3\"\n  config = { bucket = \"states\", key = %q }\n}\n", rootDir((r-1)/4))
		}
		for c := range calls {
			fmt.Fprintf(&text, "module \"c%d\" {\n  source = \"../../../modules/m%d\"\n  name = %q\n  network = %s\n}\n", c, (r+7*c)%modules, dir, network)
		}
		text.WriteString("module \"remote\" {\n  source = \"acme/dns/aws\"\n  version = \"1.0.0\"\n  target = module.c1.id\n}\n")
		text.WriteString("output \"id\" { value = module.c0.id }\n")
		files[dir+"/main.tf"] = text.String() + chain(dir, 10, "module.c2.id")
	}
	return files
}

func rootDir(r int) string { return fmt.Sprintf("live/team%d/root%d", r/25, r) }

// chain returns resources that each read the one before.
func chain(owner string, resources int, first string) string {
	var text strings.Builder
	for i := range resources {
		fmt.Fprintf(&text, "resource \"terraform_data\" \"r%d\" {\n  input = {\n    owner = %q\n    size = %[1]d\n    after = %[3]s\n  }\n}\n", i, owner, first)
		first = fmt.Sprintf("terraform_data.r%d.id", i)
	}
	return text.String()
}
