module "unit" {
  source = "./unit"
  count  = 2
}

resource "terraform_data" "reader" {
  input = [for unit in module.unit : unit.first]
}
