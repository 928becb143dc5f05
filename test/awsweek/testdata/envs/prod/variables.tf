variable "project" {
  type = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9]+$", var.project))
    error_message = "The project's name goes into bucket names."
  }
}

variable "region" {
  type    = string
  default = "eu-west-1"
}

variable "replica_region" {
  type    = string
  default = "eu-central-1"
}

variable "database_password" {
  type      = string
  sensitive = true
}
