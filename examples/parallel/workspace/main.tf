# Each resource waits up to a minute for the other to start, so neither can be made alone.
locals {
  meet = "touch $ME.started; for i in $(seq 600); do [ -e $OTHER.started ] && exit; sleep 0.1; done; exit 1"
}

resource "terraform_data" "network" {
  provisioner "local-exec" {
    command     = local.meet
    environment = { ME = "network", OTHER = "database" }
    quiet       = true
  }
}

resource "terraform_data" "database" {
  provisioner "local-exec" {
    command     = local.meet
    environment = { ME = "database", OTHER = "network" }
    quiet       = true
  }
}
