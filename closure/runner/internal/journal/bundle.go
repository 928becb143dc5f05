package journal

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// A bundle is one line of text, and then a plan as a ledger stores it:
//
//	tfclosure bundle 1 sha256:<the checksum of the rest>

const (
	bundleMagic   = "tfclosure bundle "
	bundleVersion = "1"
)

func checksum(stored []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(stored)) }

// Bundle wraps what [Saved.Encode] has returned.
func Bundle(stored []byte) []byte {
	return append([]byte(bundleMagic+bundleVersion+" "+checksum(stored)+"\n"), stored...)
}

// Unbundle is the inverse of Bundle.
func Unbundle(bundle []byte) (stored []byte, err error) {
	firstLine, stored, _ := bytes.Cut(bundle, []byte("\n"))
	header, isBundle := strings.CutPrefix(string(firstLine), bundleMagic)
	version, sum, isWhole := strings.Cut(header, " ")
	switch {
	case !isBundle:
		return nil, diag.Errorf(diag.InvalidSpec, "this is not a tfclosure bundle").WithFix("write one with: %s", remedy.WriteBundle)
	case isWhole && version != bundleVersion:
		return nil, diag.Errorf(diag.InvalidSpec, "the bundle has format version %.20q, which is not known", version).WithFix("upgrade tfclosure")
	case sum != checksum(stored):
		return nil, diag.Errorf(diag.InvalidSpec, "the bundle is damaged: its checksum does not match").
			WithFix("copy it again, as a binary file").WithFix("plan again")
	}
	return stored, nil
}
