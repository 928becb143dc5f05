package relay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HasUnlockedProviders reports whether the engine may use other providers than the lock file names, as while one is being developed.
func HasUnlockedProviders(env []string, startDir string, openTofu bool) bool {
	return environment(env).get("TF_REATTACH_PROVIDERS") != "" || checkNoOverrides(env, startDir, openTofu) != nil
}

// checkNoOverrides looks for dev_overrides in the engine's own configuration. The engine would prefer the relay to them.
func checkNoOverrides(env environment, startDir string, openTofu bool) error {
	for _, path := range cliConfigFiles(env, openTofu) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(startDir, path)
		}
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || path == os.DevNull {
			continue
		}
		if err == nil && !info.Mode().IsRegular() { // reading a pipe would take its content from the engine
			return fmt.Errorf("%s is not a regular file, and may set dev_overrides", path)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if mentionsOverrides(text) {
			return fmt.Errorf("%s sets dev_overrides", path)
		}
	}
	return nil
}

// mentionsOverrides only splits the text into tokens, since these files are in JSON or an older HCL.
func mentionsOverrides(text []byte) bool {
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos)
	return slices.ContainsFunc(tokens, func(token hclsyntax.Token) bool {
		return token.Type != hclsyntax.TokenComment && bytes.Contains(token.Bytes, []byte("dev_overrides"))
	})
}

// cliConfigFiles returns every file that the engine may read its own configuration from.
func cliConfigFiles(env environment, openTofu bool) []string {
	if chosen := cmp.Or(env.get("TF_CLI_CONFIG_FILE"), env.get("TERRAFORM_CONFIG")); chosen != "" {
		return []string{chosen}
	}
	home := env.get("HOME")
	if home == "" {
		if current, err := user.Current(); err == nil {
			home = current.HomeDir
		}
	}
	files := []string{filepath.Join(home, ".terraformrc")}
	dirs := []string{filepath.Join(home, ".terraform.d")}
	if openTofu {
		files = append(files, filepath.Join(home, ".tofurc"))
	}
	if base := env.get("XDG_CONFIG_HOME"); openTofu && base != "" {
		files = append(files, filepath.Join(base, "opentofu", "tofurc"))
		dirs = append(dirs, filepath.Join(base, "opentofu"))
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most users have none
		for _, entry := range entries {
			if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return files
}
