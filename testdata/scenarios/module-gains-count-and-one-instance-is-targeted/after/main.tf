module "unit" {
  source = "./unit"
  count  = 1
}

resource "terraform_data" "unrelated" {
  input = "v2"
}

resource "terraform_data" "pool" {
  count = 2
}
