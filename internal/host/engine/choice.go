package engine

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// Likely names the engine that the user has chosen. Without a choice it names
// both, and first the one that wrote a root module's lock file, or that alone can work there.
func Likely(chosen, root string, env []string) []string {
	if chosen != "" {
		return []string{chosen}
	}
	lock, _ := infile.Read(filepath.Join(root, ".terraform.lock.hcl"), hclsafe.MaxBytes) // there need not be one
	lockedByTofu := bytes.Contains(lock, []byte("opentofu"))
	lockedByTerraform := bytes.Contains(lock, []byte("terraform.io"))
	if lockedByTofu || !lockedByTerraform && (Engine{Env: env}).needsTofu(root) {
		return []string{"tofu", "terraform"}
	}
	return []string{"terraform", "tofu"}
}

// needsTofu counts TF_ENCRYPTION, which Terraform would ignore as it wrote the state in the clear.
func (e Engine) needsTofu(root string) bool {
	return e.Getenv("TF_ENCRYPTION") != "" || slices.ContainsFunc(sourceFiles(root), isTofuFile) || MentionsEncryption(root)
}

// Getenv reads the engine's environment.
func (e Engine) Getenv(name string) string {
	for _, entry := range slices.Backward(e.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func isTofuFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tofu")
}

func sourceFiles(root string) []string {
	entries, _ := os.ReadDir(root) // loading reports a fault
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); isTofuFile(name) || strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tf") {
			names = append(names, filepath.Join(root, name))
		}
	}
	return names
}

var encryptionBlock = regexp.MustCompile(`encryption["\s:]*[{\[]`)

// MentionsEncryption reports whether a root module may have an encryption block, without parsing it.
func MentionsEncryption(root string) bool {
	return slices.ContainsFunc(sourceFiles(root), func(name string) bool {
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			return false
		}
		text, _ := infile.Read(name, hclsafe.MaxBytes) // loading reports a fault
		return encryptionBlock.Match(text)
	})
}
