package terragrunt

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// Source is where a unit's module may be.
type Source struct {
	// Module is the directory of the module. If IsRemote says that its files are not at hand, it is the unit's own.
	Module   string
	IsRemote bool
	// IsGuess says that the directory merely fits what is known of the source.
	IsGuess bool
}

var (
	remoteSource = regexp.MustCompile(`^([a-z0-9]+::|[a-z0-9]+://|[\w.-]+@|[\w-]+(\.[\w-]+)+[/:])`)
	fixedVersion = regexp.MustCompile(`[?&]ref=([0-9a-f]{7,}|[^&]*\d+\.\d+|v[\d` + pattern.Any + `]|` + pattern.Any + `)`)
	gitSubdir    = regexp.MustCompile(`^(?:git::|git@|github\.com/|bitbucket\.org/).*[^:/]//([^?]+)`)
)

// BranchDir returns the directory that a git source names in its repository, if it follows a branch. That repository may be this one.
func BranchDir(source string) string {
	match := gitSubdir.FindStringSubmatch(source)
	if match == nil || fixedVersion.MatchString(source) {
		return ""
	}
	return path.Clean(match[1])
}

// sourceBlock returns the terraform block whose source counts, and its file, or nil.
func (c *config) sourceBlock() (*file, *hclsyntax.Block) {
	for _, f := range slices.Backward(c.layers()) {
		for _, block := range f.blocks("terraform") {
			if block.Body.Attributes["source"] != nil {
				return f, block
			}
		}
	}
	return nil, nil
}

// sources returns at least one.
func (c *config) sources() []Source {
	const maxSources = 32
	own := []Source{{Module: c.dir, IsRemote: c.components[c.dir].isRemote}}
	f, block := c.sourceBlock()
	if block == nil {
		return own
	}
	sources := c.sourcesIn(f, block)
	if len(sources) > maxSources {
		c.fail(block, "the source may be any of more than %d modules", maxSources)
	}
	if len(sources) == 0 || len(sources) > maxSources {
		return own
	}
	return sources
}

// sourcesIn returns what the source of a terraform, unit or stack block may mean.
func (c *config) sourcesIn(f *file, block *hclsyntax.Block) (sources []Source) {
	add := func(source Source) {
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	guess := func(p string) {
		for _, dir := range c.Files.Find(p) {
			if c.Files.HasFile(dir, syntax.IsSourceFile) && block.Type == "terraform" {
				add(Source{Module: dir, IsGuess: true})
			}
		}
	}
	remote, from := Source{Module: c.dir, IsRemote: true}, c.dir
	if staysWithOriginal, _ := textOf(f.argument(block.Body, "update_source_with_cas")); staysWithOriginal == "true" {
		from = c.Files.Real(c.dir)
	}
	for _, source := range f.argument(block.Body, "source").Patterns() {
		written, _, _ := strings.Cut(source, "?")
		written, isGit := strings.CutPrefix(written, "git::")
		written = strings.TrimPrefix(written, "file://")
		dir, isInside := snapshot.Locate(from, written)
		isPath := written == "" || strings.HasPrefix(written, ".") || path.IsAbs(written)
		switch {
		case isGit || !isInside || !isPath && remoteSource.MatchString(written):
			add(remote)
			if isGit && isPath && isInside && !fixedVersion.MatchString(source) {
				guess(dir)
			} else if dir := BranchDir(source); dir != "" {
				guess(dir)
			}
		case !pattern.IsLiteral(dir):
			add(remote)
			guess(dir)
			if block.Type != "terraform" {
				c.fail(block, "the source is not known")
			}
		case c.Files.IsAbsent(dir):
			add(remote)
			c.reads = append(c.reads, snapshot.Read{How: snapshot.Opens, Dir: dir, Text: FileName})
		case isPath || c.Files.Has(dir):
			add(Source{Module: dir})
		default:
			add(remote)
		}
	}
	return sources
}

func (r *reading) fail(at *hclsyntax.Block, format string, arguments ...any) {
	r.problems = append(r.problems, diag.Errorf(diag.InvalidConfig, format, arguments...).At(hclsafe.Range(at.DefRange())))
}
