variable "release" {}

resource "terraform_data" "net" {
  input = var.release
}
