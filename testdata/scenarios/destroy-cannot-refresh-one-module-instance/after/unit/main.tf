resource "terraform_data" "part" {
  count = 1
}

output "first" {
  value = terraform_data.part[0].id
}
