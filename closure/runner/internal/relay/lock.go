package relay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// locked is a provider's entry in the lock file.
type locked struct {
	Address     string   `hcl:"address,label"` // host/namespace/type
	Version     string   `hcl:"version"`
	Constraints string   `hcl:"constraints,optional"`
	Hashes      []string `hcl:"hashes,optional"`
}

// source returns namespace/type.
func (l locked) source() string {
	_, source, _ := strings.Cut(l.Address, "/")
	return source
}

func parseLock(text []byte) ([]locked, error) {
	body, err := hclsafe.Parse(text, "the lock file")
	if err != nil {
		return nil, err
	}
	var file struct {
		Providers []locked `hcl:"provider,block"`
	}
	if problems := gohcl.DecodeBody(body, nil, &file); problems.HasErrors() {
		return nil, problems
	}
	for _, p := range file.Providers {
		isAddress := strings.Count(p.Address, "/") == 2 && filepath.IsLocal(p.Address)
		if !isAddress || !filepath.IsLocal(p.Version) {
			return nil, fmt.Errorf("the lock file's entry for %q is not valid", p.Address)
		}
	}
	return file.Providers, nil
}

// verify finds the installed program by the engines' rule: if the lock file has any checksums, the package's must be among them.
func (p *provider) verify(ctx context.Context) error {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	dir, err := filepath.EvalSymlinks(filepath.Join(p.relay.options.Installed, p.Address, p.Version, platform))
	if err != nil {
		return fmt.Errorf("%s %s is not installed for %s", p.Address, p.Version, platform)
	}
	if p.checksum, err = checksum(ctx, dir, p.relay.cache); err != nil {
		return fmt.Errorf("cannot compute the checksum of %s: %w", p.Address, err)
	}
	if len(p.Hashes) > 0 && !slices.Contains(p.Hashes, p.checksum) {
		return fmt.Errorf("%s %s matches no checksum in the lock file", p.Address, p.Version)
	}
	p.program, err = findProgram(dir, filepath.Base(p.Address))
	return err
}

// findProgram picks the file that the engines would run.
func findProgram(dir, providerType string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		rest, named := strings.CutPrefix(entry.Name(), "terraform-provider-"+providerType)
		endsName := rest == "" || rest[0] == '_' || rest[0] == '.'
		if named && endsName && !entry.IsDir() {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", fmt.Errorf("%s holds no provider", dir)
}
