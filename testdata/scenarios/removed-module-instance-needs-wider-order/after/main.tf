resource "terraform_data" "base" {
  triggers_replace = "v2"
}

module "unit" {
  source   = "./unit"
  for_each = toset(["a"])
  base     = terraform_data.base.id
}

resource "terraform_data" "front" {
  input = jsonencode([module.unit, terraform_data.base.id])

  lifecycle {
    create_before_destroy = true
  }
}
