module "unit" {
  source = "./unit"
  count  = 2
}

data "local_file" "note" {
  filename   = "${path.module}/note.txt"
  depends_on = [module.unit]
}

resource "terraform_data" "reader" {
  input = data.local_file.note.content
}

resource "terraform_data" "unrelated" {}
