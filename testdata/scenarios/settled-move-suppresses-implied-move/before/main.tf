resource "terraform_data" "app" {
}

moved {
  from = terraform_data.ancient
  to   = terraform_data.app
}
