resource "terraform_data" "base" {}

resource "terraform_data" "old" {
  input = terraform_data.base.id
}

resource "terraform_data" "app" {
  input            = terraform_data.base.id
  triggers_replace = length([terraform_data.old.id])
}

resource "terraform_data" "front" {
  input = terraform_data.app.id

  lifecycle {
    create_before_destroy = true
  }
}
