package snapshot

// A program cannot be evaluated, so its words are followed. With
//
//	program = ["sh", "bin/build.sh"]        and in that script        tar c "$TOP/shared/lib"
//
// it reads what is in its working directory, and shared/lib from any directory above that or the script.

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
	if !pattern.IsLiteral(dir) {
		for _, name := range slices.Concat(d.After.Find(dir), d.Before.Find(dir)) {
			if !d.After.isDir(name) && !d.Before.isDir(name) {
				continue
			}
			if found := d.readByProgram(name, argument); found != "" {
				return found
			}
		}
		return ""
	}
	p := &program{Diff: d, workingDir: dir, seen: map[string]naming{}}
	argument = pattern.Show(strings.ReplaceAll(argument, Absolute("."), Relative(dir, ".")))
	p.follow(path.Join(dir, strings.TrimSpace(argument)), implied) // it may have a space in it
	p.scan(argument, dir, "")
	return p.found
}

var (
	comment = regexp.MustCompile(`(?m)^\s*(#|// ).*$`)
	// variable takes along the sign before a default, as in ${FILE:-a.json}.
	variable = regexp.MustCompile(`\$\{\w+:?-|\$\{?\w+\}?`)
	pathWord = regexp.MustCompile(`[\pL\pN_.@+*/-]+`)
	upwards  = regexp.MustCompile(`\.\./[\w./-]*`)
	dotted   = regexp.MustCompile(`^\w+(\.\w+)*$`)
	isShell  = regexp.MustCompile(`\A#!.*\b(ba|da|z)?sh\b`)
	ownPlace = regexp.MustCompile(`\$\{?0|BASH_SOURCE|%[xN]`)
)

// recipes holds the files from which these programs take their commands.
var recipes = map[string]string{"make": "Makefile", "npm": "package.json", "pnpm": "package.json", "yarn": "package.json"}

// scan follows the words of a command, or of a script that is in dir and has that extension.
func (p *program) scan(text, dir, extension string) {
	text = variable.ReplaceAllStringFunc(comment.ReplaceAllString(text, ""), func(v string) string {
		if strings.HasSuffix(v, "-") {
			return " "
		}
		return "*"
	})
	words, starts := pathWord.FindAllString(text, -1), slices.Compact([]string{p.workingDir, dir})
	previous := ""
	for _, word := range words {
		if word == "--show-toplevel" {
			p.follow(".", implied)
		}
		from := starts
		if word == ".." && previous != "cd" { // alone it is mostly joined to an argument
			from = starts[:1]
		}
		how := bare
		if strings.Contains(word, "/") {
			how = spelled
		}
		for _, name := range places(word, from) {
			if IsWithin(name, p.workingDir) || IsWithin(name, dir) {
				p.follow(name, implied)
			} else {
				p.follow(pattern.Glob(name)[0], how)
			}
			if (previous == "cd" || previous == "pushd") && p.After.isDir(name) && !slices.Contains(starts, name) {
				starts = append(starts, name)
			}
		}
		p.followImport(previous, word, extension, starts)
		if recipe := recipes[word]; recipe != "" {
			for _, start := range starts {
				p.follow(path.Join(start, recipe), spelled)
			}
		}
		previous = word
	}
}

// places returns what a word may name from these directories, and from those above them.
func places(word string, starts []string) (names []string) {
	word = strings.TrimLeft(strings.TrimPrefix(word, "*/"), "/") // what stood before it is not known
	if !mayBePath(word) {
		return nil
	}
	staysPut := strings.Trim(word, "./") == "" || strings.HasPrefix(word, "..")
	for _, start := range starts {
		for ; ; start = path.Dir(start) {
			names = append(names, path.Join(start, word))
			if start == "." || staysPut {
				break
			}
		}
	}
	return names
}

// followImport is for the names of modules, which lack their extension, and may be a directory of scripts.
func (p *program) followImport(previous, word, extension string, starts []string) {
	isImport := slices.Contains([]string{"from", "import", "require", "require_relative"}, previous)
	extensions := []string{extension}
	switch {
	case extension == "" && dotted.MatchString(word) && (previous == "" || previous == "-m"), extension == ".py" && isImport:
		word, extensions = strings.ReplaceAll(strings.TrimLeft(word, "."), ".", "/"), []string{".py"}
		if previous == "" && !strings.Contains(word, "/") { // any argument of a command looks like this
			return
		}
	case extension == "" || !isImport:
		return
	case slices.Contains([]string{".mjs", ".cjs", ".ts"}, extension):
		extensions = append(extensions, ".js")
	}
	for _, name := range places(word, starts) {
		for _, extension := range extensions {
			p.follow(name+extension, implied)
			p.follow(path.Join(name, pattern.Segment+extension), implied)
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
		if isScript(name, "") {
			for _, script := range p.After.Find(name) {
				p.follow(script, how)
			}
		}
		return
	}
	p.found = cmp.Or(p.found, p.beside(name, how))
	if text := p.After.text(name); text != "" {
		p.read(name, text, how)
	}
	for _, manifest := range []string{"Makefile", "Cargo.toml", "go.mod", "package.json", "pyproject.toml"} {
		if text := p.After.text(path.Join(name, manifest)); text != "" {
			p.scan(strings.Join(upwards.FindAllString(text, -1), " "), name, "")
		}
	}
}

// read follows what a file may have the program do.
func (p *program) read(name, text string, how naming) {
	extension := path.Ext(name)
	mayHoldCommands := how == spelled && (extension == "" || path.Base(name) == "package.json")
	if !isScript(name, text) && !mayHoldCommands {
		return
	}
	// Other languages look beside a script of their own accord, and a shell does only if the script asks where it is.
	staysAway := (extension == ".sh" || isShell.MatchString(text)) && !ownPlace.MatchString(text)
	if firstLine, _, _ := strings.Cut(text, "\n"); extension == "" && strings.Contains(firstLine, "python") {
		extension = ".py"
	}
	for _, dir := range slices.Compact([]string{path.Dir(name), path.Dir(p.After.Real(name))}) {
		if isScript(name, text) && !staysAway {
			p.follow(dir, implied)
		}
		p.scan(text, dir, extension)
	}
}

func isScript(name, text string) bool {
	extensions := []string{".sh", ".bash", ".zsh", ".py", ".rb", ".pl", ".js", ".mjs", ".cjs", ".ts", ".go", ".ps1", ".bat", ".cmd", ".mk"}
	return strings.HasPrefix(text, "#!") || slices.Contains(extensions, path.Ext(name)) || path.Base(name) == "Makefile"
}

func (s *FS) isDir(name string) bool {
	info, err := s.Stat(name)
	return err == nil && info.IsDir()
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
