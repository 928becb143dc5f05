data "local_file" "note" {
  filename = "${path.module}/note.txt"
}
