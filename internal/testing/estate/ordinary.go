package estate

import "fmt"

// These shapes are written as public modules are. Their states have made-up values, and so serve to find a scope, but not to plan.
const (
	Pairs  Shape = "pairs"  // for_each = flag ? flattened pairs : {}, whose entries hold an id
	Labels Shape = "labels" // a module for each tenant, whose names come from two more modules
	Splats Shape = "splats" // count, with element(r[*].id, count.index)
)

const (
	pairs = `variable "create" { default = true }

locals {
  pairs = flatten([for name, tenant in local.data : [
    for service, size in tenant : { key = "${name}.${service}", size = size, net = terraform_data.net[name].id }
  ]])
}

resource "terraform_data" "net" {
  for_each = local.data
}

resource "terraform_data" "service" {
  for_each = var.create ? { for pair in local.pairs : pair.key => pair } : {}
  input    = [each.value.net, each.value.size]
}`

	splats = `locals {
  zones = values(local.data)
}

resource "terraform_data" "subnet" {
  count = length(local.zones)
  input = { cidr = cidrsubnet("10.0.0.0/8", 16, count.index), zone = local.zones[count.index] }
}

resource "terraform_data" "route" {
  count = length(local.zones)
  input = element(terraform_data.subnet[*].id, count.index)
}`

	labelledRoot = `module "base" {
  source = "./label"
  stage  = "prod"
  tags   = { Team = "platform" }
}

module "tenant" {
  source   = "./tenant"
  for_each = local.data
  name     = each.key
  suffixes = [each.value.release]
  context  = module.base.context
}`

	labelledTenant = `variable "name" {}
variable "suffixes" { type = list(string) }
variable "context" { type = any }

module "own" {
  source   = "../label"
  name     = var.name
  suffixes = var.suffixes
  context  = var.context
}

module "logs" {
  source   = "../label"
  suffixes = ["logs"]
  context  = module.own.context
}

resource "terraform_data" "bucket" {
  count = module.own.context.on ? 1 : 0
  input = { name = module.own.id, tags = module.own.tags }
}

resource "terraform_data" "logs" {
  count = module.logs.context.on ? 1 : 0
  input = { name = module.logs.id, bucket = join("", terraform_data.bucket[*].id) }
}`

	label = `variable "context" {
  type    = any
  default = { on = true, team = null, stage = null, name = null, suffixes = [], tags = {} }
}
variable "on" { default = null }
variable "team" { default = null }
variable "stage" { default = null }
variable "name" { default = null }
variable "suffixes" { default = [] }
variable "tags" { default = {} }

locals {
  given = {
    on       = var.on == null ? var.context.on : var.on
    team     = var.team == null ? var.context.team : var.team
    stage    = var.stage == null ? var.context.stage : var.stage
    name     = var.name == null ? var.context.name : var.name
    suffixes = compact(distinct(concat(var.context.suffixes, var.suffixes)))
    tags     = merge(var.context.tags, var.tags)
  }
  words = { for k in ["team", "stage", "name"] : k => local.given[k] == null ? "" : lower(replace(local.given[k], "/[^-a-zA-Z0-9]/", "")) }
  parts = merge(local.words, { suffixes = join("-", local.given.suffixes) })
  long  = join("-", [for k in ["team", "stage", "name", "suffixes"] : local.parts[k] if length(local.parts[k]) > 0])
  id    = length(local.long) > 20 ? "${substr(local.long, 0, 15)}${substr(md5(local.long), 0, 5)}" : local.long
  tags  = merge({ for k in setintersection(keys(local.parts), ["team", "stage"]) : title(k) => local.parts[k] }, { Name = local.id }, local.given.tags)
}

output "id" { value = local.given.on ? local.id : "" }
output "tags" { value = local.given.on ? local.tags : {} }
output "context" { value = local.given }`
)

// ordinary gives each tenant one line, which [RaiseRelease] can edit.
func (w *writer) ordinary(shape Shape, instances int) {
	w.hcl("tenants.tf", "locals {\n  data = yamldecode(file(%q))\n}", tenantsFile)
	keyed := func(key string) instance {
		one := newInstance(id(key), "x", "", nil)
		one.Key = fmt.Appendf(nil, "%q", key)
		return one
	}
	tenants := instances / 2
	if shape == Pairs {
		tenants = instances / 10
	}
	var networks, services []instance
	for n := range tenants {
		tenant := fmt.Sprint("t", n)
		w.hcl(tenantsFile, "%s:\n  release: v1", tenant)
		switch module := fmt.Sprintf("module.tenant[%q]", tenant); shape {
		case Pairs:
			networks, services = append(networks, keyed(tenant)), append(services, keyed(tenant+".release"))
			for service := range 8 {
				w.hcl(tenantsFile, "  s%d: v1", service)
				services = append(services, keyed(fmt.Sprint(tenant, ".s", service)))
			}
		case Labels:
			w.record(module, "bucket", 1, "", "")
			w.record(module, "logs", 1, "", "", "module.tenant.terraform_data.bucket")
		}
	}
	switch shape {
	case Pairs:
		w.hcl("main.tf", "%s", pairs)
		w.recordInstances("", "net", networks)
		w.recordInstances("", "service", services)
	case Labels:
		w.hcl("main.tf", "%s", labelledRoot)
		w.hcl("tenant/main.tf", "%s", labelledTenant)
		w.hcl("label/main.tf", "%s", label)
	default:
		w.hcl("main.tf", "%s", splats)
		w.record("", "subnet", tenants, "", "")
		w.record("", "route", tenants, "", "", "terraform_data.subnet")
	}
}
