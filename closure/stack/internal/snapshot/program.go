package snapshot

// A program cannot be evaluated, so its words are followed. With
//
//	program = ["sh", "bin/build.sh"]        and in that script        tar c "$TOP/shared/lib"
//
// it reads what is in its working directory and beside the script, and shared/lib from any directory above those.

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// program is the search for a changed file that one command may read.
type program struct {
	*Diff
	workingDir string
	seen       map[string]naming
	found      string
}

// Command returns the reads of a command that runs in dir. Its words are patterns.
func Command(dir string, words []string) (reads []Read) {
	readsOnlyItsArguments := []string{"aws", "az", "cat", "cp", "curl", "echo", "gcloud", "git", "ln", "mkdir", "mv", "rm", "tflint", "touch", "wget"}
	if len(words) > 0 && !slices.Contains(readsOnlyItsArguments, words[0]) {
		reads = append(reads, Read{How: Runs, Dir: dir, Text: "."})
	}
	for _, word := range words {
		reads = append(reads, Read{How: Runs, Dir: dir, Text: word})
	}
	return reads
}

// naming says how surely a word is about a directory.
type naming uint8

const (
	implied naming = iota // the program is only in it, or near it
	bare                  // the word is its name, which may be chance
	spelled               // the word is a path
)

func (d *Diff) readByProgram(dir, argument string) string {
	p := &program{Diff: d, workingDir: dir, seen: map[string]naming{}}
	p.scan(pattern.Show(strings.ReplaceAll(argument, Absolute("."), Relative(dir, "."))), dir)
	return p.found
}

var (
	comment  = regexp.MustCompile(`(?m)^\s*(#|// ).*$`)
	variable = regexp.MustCompile(`\$\{?\w+\}?`)
	pathWord = regexp.MustCompile(`[\pL\pN_.@+*/-]+`)
	upwards  = regexp.MustCompile(`\.\./[\w./-]*`)
)

// scan follows the words of a command, or of a script that is in dir.
func (p *program) scan(text, dir string) {
	words := pathWord.FindAllString(variable.ReplaceAllString(comment.ReplaceAllString(text, ""), "*"), -1)
	for i, word := range words {
		if word == "--show-toplevel" {
			p.follow(".", implied)
		}
		starts := []string{p.workingDir, dir}
		if word == ".." && (i == 0 || words[i-1] != "cd") { // alone it is mostly joined to an argument
			starts = starts[:1]
		}
		how := bare
		if strings.Contains(word, "/") {
			how = spelled
		}
		word = strings.TrimLeft(strings.TrimPrefix(word, "*/"), "/") // what stood before it is not known
		if !mayBePath(word) {
			continue
		}
		onlyDots := strings.Trim(word, "./") == ""
		for _, start := range starts {
			for ; ; start = path.Dir(start) {
				if name := path.Join(start, word); IsWithin(name, p.workingDir) || IsWithin(name, dir) {
					p.follow(name, implied)
				} else {
					p.follow(pattern.Glob(name)[0], how)
				}
				if start == "." || onlyDots || strings.HasPrefix(word, "..") {
					break
				}
			}
		}
	}
}

// follow looks at a file, a directory or a pattern.
func (p *program) follow(name string, how naming) {
	if earlier, isSeen := p.seen[name]; p.found != "" || isSeen && earlier >= how || !fs.ValidPath(name) {
		return
	}
	p.seen[name] = how
	p.found = p.Matching(name)
	if how == spelled {
		p.found = cmp.Or(p.found, p.Matching(path.Join(name, pattern.Any)))
	}
	if !pattern.IsLiteral(name) {
		return
	}
	p.found = cmp.Or(p.found, p.beside(name, how))
	if text := p.After.text(name); text != "" && isScript(name, text) {
		p.follow(path.Dir(name), implied)
		p.scan(text, path.Dir(name))
	}
	for _, manifest := range []string{"Makefile", "Cargo.toml", "go.mod", "package.json", "pyproject.toml"} {
		if text := p.After.text(path.Join(name, manifest)); text != "" {
			p.scan(strings.Join(upwards.FindAllString(text, -1), " "), name)
		}
	}
}

func isScript(name, text string) bool {
	extensions := []string{".sh", ".bash", ".zsh", ".py", ".rb", ".pl", ".js", ".mjs", ".cjs", ".ts", ".go", ".ps1", ".bat", ".cmd", ".mk"}
	return strings.HasPrefix(text, "#!") || slices.Contains(extensions, path.Ext(name)) || path.Base(name) == "Makefile"
}

// beside returns a changed file below a directory that is no configuration, and lies in no part of it that has some.
func (d *Diff) beside(dir string, how naming) string {
	isAboutTheRepository := func(name string) bool {
		return how == implied && (strings.HasPrefix(path.Base(name), "README") || strings.HasPrefix(name, ".git"))
	}
	for _, name := range d.Changed(dir) {
		if d.After.IsAbsent(dir) {
			return name
		}
		first, _, isDeeper := strings.Cut(Relative(dir, name), "/")
		part := path.Join(dir, first)
		isOthers := isDeeper && (d.After.holdsModule(part) || d.Before.holdsModule(part))
		if !IsConfiguration(name) && !isAboutTheRepository(name) && !isOthers {
			return name
		}
	}
	return ""
}

func (s *FS) holdsModule(dir string) bool {
	return s.modules.Get(dir, func() bool {
		entries, _ := s.ReadDir(dir) // what cannot be listed has nothing
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return syntax.IsSourceFile(e.Name()) || e.Name() == "terragrunt.hcl" || e.IsDir() && s.holdsModule(path.Join(dir, e.Name()))
		})
	})
}
