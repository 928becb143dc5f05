data "local_file" "note" {
  count    = 1
  filename = "${path.module}/note.txt"
}

resource "terraform_data" "app" {
  input = data.local_file.note[0].content
}

resource "terraform_data" "unrelated" {}
