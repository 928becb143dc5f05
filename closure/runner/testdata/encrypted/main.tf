terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase    = "the passphrase of a sample"
      iterations    = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "sample" {
      keys = key_provider.pbkdf2.key
    }
    state {
      method = method.aes_gcm.sample
    }
  }
}

resource "terraform_data" "a" {
  input = "hello"
}
