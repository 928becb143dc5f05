resource "terraform_data" "base" {
  triggers_replace = "v1"
}

module "unit" {
  source = "./unit"
  count  = 1
  base   = terraform_data.base.id
}

resource "terraform_data" "front" {
  input = jsonencode([module.unit, terraform_data.base.id])

  lifecycle {
    create_before_destroy = true
  }
}
