resource "terraform_data" "node" {
  count = 2
  input = "v2"
}

resource "terraform_data" "gate" {
  input = "v2"
}

module "reader" {
  source     = "./reader"
  count      = 1
  depends_on = [terraform_data.gate]
}
