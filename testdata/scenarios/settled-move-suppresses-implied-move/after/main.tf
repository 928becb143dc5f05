resource "terraform_data" "app" {
  count = 1
}

moved {
  from = terraform_data.ancient
  to   = terraform_data.app
}
