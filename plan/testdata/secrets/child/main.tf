variable "token" { sensitive = true }
variable "unused" {
  sensitive = true
  default   = "PLANTED-child-default"
}
