module "unit" {
  source = "./unit"
}

resource "terraform_data" "unrelated" {}

resource "terraform_data" "pool" {
  count = 2
}
