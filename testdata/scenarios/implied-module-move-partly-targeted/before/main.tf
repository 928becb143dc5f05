module "unit" {
  source = "./unit"
}

resource "terraform_data" "unrelated" {}
