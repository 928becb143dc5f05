resource "terraform_data" "base" {}

moved {
  from = terraform_data.ancient
  to   = terraform_data.base
}

data "local_file" "note" {
  filename = "${path.module}/note.txt${substr(terraform_data.base.id, 0, 0)}"
}

resource "terraform_data" "reader" {
  input = data.local_file.note.content
}
