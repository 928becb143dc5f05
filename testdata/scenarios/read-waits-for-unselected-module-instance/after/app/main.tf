data "local_file" "note" {
  filename = "${path.module}/note.txt"
}

resource "terraform_data" "app" {
  input = data.local_file.note.content
}
