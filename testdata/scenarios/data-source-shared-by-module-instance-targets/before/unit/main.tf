data "local_file" "note" {
  count    = 1
  filename = "${path.module}/note.txt"
}

resource "terraform_data" "reader" {
  input = data.local_file.note[*].content
}

resource "terraform_data" "other" {
  input = data.local_file.note[*].content
}
