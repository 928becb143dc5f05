package stack_test

import (
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/diag"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return fsys
}

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// edited replaces a text in a file. With nothing to replace, it puts the new text first.
func (f files) edited(t *testing.T, name, old, replacement string) files {
	t.Helper()
	require.Contains(t, f[name], old)
	return f.with(files{name: strings.Replace(f[name], old, replacement, 1)})
}

func (f files) without(prefix string) files {
	rest := maps.Clone(f)
	maps.DeleteFunc(rest, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
	return rest
}

func backend(typ, settings string) string {
	return fmt.Sprintf("terraform {\n  backend %q {\n%s\n}\n}\n", typ, strings.ReplaceAll(settings, "; ", "\n"))
}

func inBucket(key string) string { return backend("s3", fmt.Sprintf(`bucket = "b"; key = %q`, key)) }

// fromBucket declares a data source. The key is an expression.
func fromBucket(name, key string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" %q {\n  backend = \"s3\"\n  config = { bucket = \"b\", key = %s }\n}\n", name, key)
}

func affected(t *testing.T, before, after files, options stack.Options) *stack.Impact {
	t.Helper()
	impact, err := stack.Affected(t.Context(), before.fs(), after.fs(), options)
	require.NoError(t, err)
	return impact
}

// affectedWithLink gives both versions a symbolic link.
func affectedWithLink(t *testing.T, before, after files, link, destination string) *stack.Impact {
	t.Helper()
	was, now := before.fs(), after.fs()
	was[link] = &fstest.MapFile{Data: []byte(destination), Mode: fs.ModeSymlink}
	now[link] = was[link]
	impact, err := stack.Affected(t.Context(), was, now, stack.Options{})
	require.NoError(t, err)
	return impact
}

// outline returns "stage dir: blocks" for each root, with * for everything and - before what is removed.
func outline(impact *stack.Impact) string {
	var roots []string
	for _, root := range impact.Roots {
		line := fmt.Sprintf("%d %s:", root.Stage, root.Dir)
		if root.Everything {
			line += " *"
		} else {
			for _, block := range root.Blocks {
				line += " " + block.String()
			}
		}
		for _, block := range root.Removed {
			line += " -" + block.String()
		}
		roots = append(roots, line)
	}
	return strings.Join(roots, "; ")
}

func load(t *testing.T, f files, options stack.Options) *stack.Stack {
	t.Helper()
	s, err := stack.Load(t.Context(), f.fs(), options)
	require.NoError(t, err)
	return s
}

func dirsOf(s *stack.Stack) (dirs []string) {
	for root := range s.Roots() {
		dirs = append(dirs, root.Dir)
	}
	return dirs
}

// sourcesOf returns the roots that a root reads, with ? after those that are uncertain.
func sourcesOf(s *stack.Stack, reader string) string {
	var sources []string
	for l := range s.Links() {
		name := l.Source
		if l.Uncertain {
			name += "?"
		}
		if l.Reader == reader && (len(sources) == 0 || sources[len(sources)-1] != name) {
			sources = append(sources, name)
		}
	}
	return strings.Join(sources, " ")
}

func withCode(list diag.List, code diag.Code) (summaries []string) {
	for _, d := range list {
		if d.Code == code {
			summaries = append(summaries, d.Summary)
		}
	}
	return summaries
}
