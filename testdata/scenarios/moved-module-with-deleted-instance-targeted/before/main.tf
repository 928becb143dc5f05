module "old" {
  source = "./unit"
}
