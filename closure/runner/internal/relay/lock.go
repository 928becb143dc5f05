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

// verified is an installed provider that the lock file allows.
type verified struct {
	program  string
	checksum string
}

// verify applies the engines' rule: if the lock file has any checksums, the package's must be among them.
func (l locked) verify(ctx context.Context, installed string, c cache) (verified, error) {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	dir, err := filepath.EvalSymlinks(filepath.Join(installed, l.Address, l.Version, platform))
	if err != nil {
		return verified{}, fmt.Errorf("%s %s is not installed for %s", l.Address, l.Version, platform)
	}
	sum, err := checksum(ctx, dir, c)
	if err != nil {
		return verified{}, fmt.Errorf("cannot compute the checksum of %s: %w", l.Address, err)
	}
	if len(l.Hashes) > 0 && !slices.Contains(l.Hashes, sum) {
		return verified{}, fmt.Errorf("%s %s matches no checksum in the lock file", l.Address, l.Version)
	}
	program, err := findProgram(dir, filepath.Base(l.Address))
	return verified{program: program, checksum: sum}, err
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
