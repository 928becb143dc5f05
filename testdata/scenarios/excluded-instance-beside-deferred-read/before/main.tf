resource "terraform_data" "node" {
  count = 2
  input = "v1"
}

resource "terraform_data" "gate" {
  input = "v1"
}

module "reader" {
  source     = "./reader"
  count      = 1
  depends_on = [terraform_data.gate]
}
