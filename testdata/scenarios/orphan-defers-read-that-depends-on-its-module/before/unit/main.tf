resource "terraform_data" "kept" {}

resource "random_id" "gone" {
  byte_length = 2
}
