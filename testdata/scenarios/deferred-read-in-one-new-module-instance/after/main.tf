module "unit" {
  source = "./unit"
  count  = 2
}
