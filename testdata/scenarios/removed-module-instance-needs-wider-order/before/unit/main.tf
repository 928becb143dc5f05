variable "base" {}

resource "terraform_data" "part" {
  count = 2
}

module "reader" {
  source = "./reader"
  value  = "${var.base}${terraform_data.part[0].id}"
}
