package estate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	tenantsFile  = "tenants.yaml"
	editedTenant = "t7"

	tenantResources = `resource "terraform_data" "subnet" {
  for_each = local.tenants
  input    = local.network_id
}

resource "terraform_data" "db" {
  for_each         = local.tenants
  input            = terraform_data.subnet[each.key].id
  triggers_replace = each.value.release
}

resource "terraform_data" "lb" {
  for_each         = terraform_data.db
  triggers_replace = each.value.id
}

resource "terraform_data" "dns" {
  for_each = local.tenants
  input    = terraform_data.lb[each.key].id
}`

	tenantModules = `module "segment" {
  source     = "./segment"
  for_each   = local.tenants
  network_id = local.network_id
}

module "service" {
  source     = "./service"
  for_each   = local.tenants
  network_id = module.segment[each.key].id
  release    = each.value.release
}`

	segment = `variable "network_id" {}

resource "terraform_data" "this" {
  input = var.network_id
}

output "id" {
  value = terraform_data.this.id
}`
)

// WriteTenantSlice makes what someone would cut by hand to plan one tenant: the
// YAML file is whole, its entries are filtered, and the state has no other tenant.
func WriteTenantSlice(dir string, shape Shape, instances int) (selector string, err error) {
	return write(dir, shape, instances, true)
}

// RaiseRelease edits one line of the YAML file, which replaces the database of the typical
// target's tenant. That makes 3 changes in TenantResources, and 18 in TenantModules.
func RaiseRelease(dir string) error {
	path := filepath.Join(dir, tenantsFile)
	tenants, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const entry = "\n" + editedTenant + ":\n  release: "
	return os.WriteFile(path, bytes.Replace(tenants, []byte(entry+"v1"), []byte(entry+"v2"), 1), 0o644)
}

func (w *writer) tenants(shape Shape, instances int, sliced bool) (selector string) {
	perTenant := 4
	if shape == TenantModules {
		perTenant = workers + 5
	}
	keys := make([]string, max(instances/perTenant, 9))
	for n := range keys {
		keys[n] = fmt.Sprint("t", n)
	}
	slices.Sort(keys)
	for _, key := range keys {
		w.hcl(tenantsFile, "%s:\n  release: v1", key)
	}

	tenants := `yamldecode(file("${path.module}/` + tenantsFile + `"))`
	if sliced {
		tenants = fmt.Sprintf("{ for k, v in %s : k => v if k == %q }", tenants, editedTenant)
		keys = []string{editedTenant}
	}
	w.hcl("tenants.tf", "locals {\n  tenants = %s\n}", tenants)
	if shape == TenantModules {
		w.tenantModules(keys)
		return fmt.Sprintf("module.service[%q]", editedTenant)
	}
	w.tenantResources(keys)
	return fmt.Sprintf("terraform_data.dns[%q]", editedTenant)
}

func (w *writer) tenantResources(keys []string) {
	w.hcl("main.tf", tenantResources)
	network := w.network()
	chain := []string{"terraform_data.network", "terraform_data.subnet", "terraform_data.db", "terraform_data.lb"}
	blocks := map[string][]instance{}
	for _, key := range keys {
		add := func(name, input, trigger string, dependencies []string) string {
			one := newInstance(id(name+"/"+key), input, trigger, dependencies)
			one.Key = fmt.Appendf(nil, "%q", key)
			blocks[name] = append(blocks[name], one)
			return one.Attributes.ID
		}
		subnet := add("subnet", network, "", chain[:1])
		db := add("db", subnet, "v1", chain[:2])
		lb := add("lb", "", db, chain[:3])
		add("dns", lb, "", chain)
	}
	for _, name := range []string{"subnet", "db", "lb", "dns"} {
		w.recordInstances("", name, blocks[name])
	}
}

func (w *writer) tenantModules(keys []string) {
	w.hcl("main.tf", tenantModules)
	w.hcl("segment/main.tf", segment)
	w.serviceModule()
	network := w.network()
	for _, key := range keys {
		ownSegment := w.record(fmt.Sprintf("module.segment[%q]", key), "this", 0, network, "", "terraform_data.network")
		w.recordService(fmt.Sprintf("module.service[%q]", key), "", "module.service.terraform_data.", ownSegment,
			"terraform_data.network", "module.segment.terraform_data.this")
	}
}
