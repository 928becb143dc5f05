variable "size" {}

resource "terraform_data" "read" {}

resource "terraform_data" "a" {
  input = [terraform_data.read.id, var.size]
}
