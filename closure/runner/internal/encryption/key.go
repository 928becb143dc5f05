// Package encryption keeps the files of a plan encrypted where OpenTofu's state is.
//
// The user's key may come from any key provider, and only the engine can get at it. So each plan
// has a [Key] of its own, which both we and the engine can use. What must outlive the process
// is stored with that key, wrapped: the engine has encrypted it with the user's.
package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
)

// The settings of the key provider. The passphrase is random, so the fewest iterations that OpenTofu accepts will do.
const (
	keyProvider = "key_provider.pbkdf2.tfclosure"
	iterations  = 200_000
	keyLength   = 32
)

// Key is the passphrase of one plan. The nil Key is for a workspace without encryption, and leaves files as they are.
type Key struct{ passphrase string }

// NewKey makes a random key.
func NewKey() *Key { return &Key{rand.Text() + rand.Text()} }

// KeyOf is the inverse of [Key.Reveal].
func KeyOf(passphrase string) *Key { return &Key{passphrase} }

// Reveal returns the passphrase, for the engine to wrap.
func (k *Key) Reveal() string { return k.passphrase }

// envelope is how OpenTofu stores an encrypted state or plan.
type envelope struct {
	// A state's serial and lineage are repeated in the clear.
	Serial  *uint64           `json:"serial,omitempty"`
	Lineage string            `json:"lineage,omitempty"`
	Meta    map[string][]byte `json:"meta"`
	Data    []byte            `json:"encrypted_data"`
	Version string            `json:"encryption_version"`
}

// derivation is what the key provider needs beside the passphrase.
type derivation struct {
	Salt       []byte `json:"salt"`
	Iterations int    `json:"iterations"`
	Hash       string `json:"hash_function"`
	KeyLength  int    `json:"key_length"`
}

// IsSealed reports whether a state or a plan file is encrypted, with whichever key.
func IsSealed(file []byte) bool {
	var e envelope
	return json.Unmarshal(file, &e) == nil && e.Version != ""
}

// Seal encrypts a file as the engine would. An empty one, which stands for no state, stays empty.
func (k *Key) Seal(plain []byte) ([]byte, error) {
	if k == nil || len(plain) == 0 {
		return plain, nil
	}
	salt := []byte(rand.Text())
	method, err := k.method(salt)
	if err != nil {
		return nil, err
	}
	meta, _ := json.Marshal(derivation{Salt: salt, Iterations: iterations, Hash: "sha256", KeyLength: keyLength}) // it always encodes
	var e envelope
	_ = json.Unmarshal(plain, &e) // only a state has a serial and a lineage
	e.Meta, e.Data, e.Version = map[string][]byte{keyProvider: meta}, method.Seal(nil, nil, plain, nil), "v0"
	return json.Marshal(e)
}

var errUnreadable = errors.New("the file is damaged, or is not encrypted with the key of this plan")

// Open is the inverse of Seal, and reads what the engine has written under [Key.Settings].
func (k *Key) Open(sealed []byte) ([]byte, error) {
	if k == nil || len(sealed) == 0 {
		return sealed, nil
	}
	var e envelope
	var d derivation
	if json.Unmarshal(sealed, &e) != nil || json.Unmarshal(e.Meta[keyProvider], &d) != nil {
		return nil, errUnreadable
	}
	method, err := k.method(d.Salt)
	if err != nil {
		return nil, err
	}
	plain, err := method.Open(nil, nil, e.Data, nil)
	if err != nil {
		return nil, errUnreadable
	}
	return plain, nil
}

func (k *Key) method(salt []byte) (cipher.AEAD, error) {
	derived, err := pbkdf2.Key(sha256.New, k.passphrase, salt, iterations, keyLength)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
