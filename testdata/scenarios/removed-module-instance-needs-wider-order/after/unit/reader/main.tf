variable "value" {}

resource "terraform_data" "reader" {
  input = var.value
}
