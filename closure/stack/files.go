package stack

// Which files does a block read? Those that its functions open, those whose paths its provider is given, and those that a
// program which it runs may come to. The evaluator gives patterns for all three, and a changed file that fits one changes the block.

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// compareFiles seeds the blocks that may read a changed file.
func (a *analysis) compareFiles(r *root, tree *config.Tree) {
	changed := map[target.Block]string{}
	written := a.newFileSearch(r, tree, asWritten)
	suspects := written.suspects()
	searches := []*fileSearch{written}
	if len(suspects) > 0 {
		// A pipeline may give var.stage another value than its default, so "${var.stage}.json" counts for any.
		if open := a.newFileSearch(r, tree, anyValue); open.hasGuessed {
			searches = append(searches, open, a.newFileSearch(r, tree, anyDefault))
		}
	}
	for _, s := range searches {
		for _, node := range suspects {
			if changed[node.Block] == "" {
				changed[node.Block] = s.touched(s.readsOf(node)...)
			}
		}
	}
	for node := range tree.Graph.Nodes() {
		name := cmp.Or(changed[node.Block], written.touched(written.unseenReads(node)...))
		if name == "" {
			continue
		}
		r.seed(node.Block, a.fileChanged(r, name))
		if node.Opaque || runsProgram(node) {
			r.outside = append(r.outside, node.Block)
		}
	}
}

type fileSearch struct {
	*evaluation
	analysis *analysis
	assumed  assumption
	calls    map[callSite][]snapshot.Read
	// rendering holds the last call in each scope that is not in a template.
	rendering map[*eval.Scope]*hclsyntax.FunctionCallExpr
}

type callSite struct {
	scope *eval.Scope
	expr  *hclsyntax.FunctionCallExpr
}

func (a *analysis) newFileSearch(r *root, tree *config.Tree, assumed assumption) *fileSearch {
	s := &fileSearch{analysis: a, assumed: assumed, calls: map[callSite][]snapshot.Read{}, rendering: map[*eval.Scope]*hclsyntax.FunctionCallExpr{}}
	s.evaluation = a.evaluate(r, tree, assumed, s.watch)
	s.skipsEmpty = true
	return s
}

func (s *fileSearch) watch(call eval.FileCall) {
	if call.Expr != nil {
		s.rendering[call.Scope] = call.Expr
	}
	how, site := snapshot.Opens, callSite{call.Scope, s.rendering[call.Scope]}
	if call.Unrendered {
		how = snapshot.Renders
	}
	s.calls[site] = append(s.calls[site], readsAs(how, ".", call.Paths...)...)
	if call.Expr != nil && packages.MatchString(call.Expr.Name) {
		s.calls[site] = append(s.calls[site], s.sourcesOf(call.Paths)...)
	}
}

// packages fits the functions and arguments that take code to deploy, which a pipeline may build first.
var packages = regexp.MustCompile(`^(file(base64)?(md5|sha\d+)|fileset|source_(dir|file|path))$`)

// sourcesOf is for paths that the repository lacks. What is built there may come from all in the nearest directory that it has.
func (s *fileSearch) sourcesOf(paths []string) (reads []snapshot.Read) {
	isThere := func(name string) bool {
		_, err := fs.Stat(s.root.view.files, name)
		return err == nil
	}
	for _, written := range paths {
		name, isInside := snapshot.Locate(s.root.view.dir, written)
		name = snapshot.KnownPart(name)
		if !isInside || isThere(name) || s.analysis.after.files.IsAbsent(name) {
			continue
		}
		for name != "." && !isThere(name) {
			name = path.Dir(name)
		}
		reads = append(reads, snapshot.Read{How: snapshot.Nearby, Dir: snapshot.Relative(s.root.view.dir, name)})
	}
	return reads
}

func readsAs(how snapshot.How, dir string, texts ...string) (reads []snapshot.Read) {
	for _, text := range texts {
		reads = append(reads, snapshot.Read{How: how, Dir: dir, Text: text})
	}
	return reads
}

func (s *fileSearch) touched(reads ...snapshot.Read) string {
	switch s.assumed {
	case anyDefault: // a pipeline may replace all of a path that a function opens
		reads = keep(reads, func(read snapshot.Read) bool { return read.How == snapshot.Opens || read.How == snapshot.Renders })
	case anyValue: // of which nothing is known, the value that is written says more
		reads = keep(reads, func(read snapshot.Read) bool {
			return read.How == snapshot.Nearby || strings.Trim(read.Text, "/"+pattern.Any+pattern.Segment) != ""
		})
	}
	return s.analysis.touchedFrom(s.root, reads...)
}

// touchedFrom is for reads whose directories are relative to where the engine runs.
// Under Terragrunt, the files of both the module and the unit are there.
func (a *analysis) touchedFrom(r *root, reads ...snapshot.Read) string {
	for _, read := range reads {
		for _, start := range slices.Compact([]string{r.view.dir, r.dir}) {
			dir := snapshot.WorkingDir(start, read.Dir)
			if name := a.diff.Touched(snapshot.Read{How: read.How, Dir: dir, Text: read.Text}); name != "" {
				return name
			}
		}
	}
	return ""
}

// mayClimb finds the paths that lead out of a directory, and that summaries do not record.
var mayClimb = regexp.MustCompile(`\.\./[^"\n]*(\$\{|%|\*)|"[./]*\.\./?"`)

// mayClimbIn spares most lines the pattern, which is slow.
func mayClimbIn(f *syntax.File) bool {
	for line := range bytes.Lines(f.Src) {
		if bytes.Contains(line, []byte("..")) && mayClimb.Match(line) {
			return true
		}
	}
	return false
}

// suspects returns the blocks that are worth evaluating. That is all of them if a
// path to a changed file may be passed around, and else those that read files themselves.
func (s *fileSearch) suspects() []graph.Node {
	var own []graph.Node
	var named []string
	for node := range s.Tree.Graph.Nodes() {
		reads := runsProgram(node)
		s.Tree.VisitParts(node.Block, func(in *config.Call, p *summary.Part) {
			reads = reads || packages.MatchString(p.Name)
			for _, read := range p.Reads {
				if read.Kind == summary.NamesPath || read.Kind == summary.HandsOver {
					named = append(named, in.PathOf(read))
				} else {
					reads = reads || read.Kind != summary.ReadsClock
				}
			}
		})
		if reads {
			own = append(own, node)
		}
	}
	mayLeave := len(own) > 0
	for name, assigned := range s.Source.Inputs.Variables {
		if assigned.Expr != nil {
			mentions, _ := s.scope.Evaluate(assigned.Expr).Value.Mentions(name)
			named = append(named, mentions...)
			mayLeave = mayLeave || slices.ContainsFunc(mentions, func(m string) bool { return strings.Contains(m, "..") || strings.Contains(m, snapshot.Absolute(".")) })
		}
	}
	for _, call := range s.Tree.Calls {
		if dir := path.Join(s.root.view.dir, call.Record.Dir); s.analysis.after.files.Real(dir) != dir && !s.analysis.after.files.IsCopy(dir) {
			mayLeave = true // summaries take .. as if there were no link
		}
		mayLeave = mayLeave || slices.ContainsFunc(call.Module.Files, mayClimbIn)
	}
	dirs := []string{s.root.view.dir, s.root.dir}
	if mayLeave {
		dirs = []string{"."}
	}
	if s.touched(readsAs(snapshot.Names, ".", distinct(named)...)...) != "" || slices.ContainsFunc(dirs, s.analysis.diff.HasOtherThanConfiguration) {
		return slices.Collect(s.Tree.Graph.Nodes())
	}
	return own
}

func runsProgram(node graph.Node) bool {
	typ, _, _ := strings.Cut(node.Block.Name(), ".")
	return node.Block.Kind() == target.Data && (typ == "external" || typ == "shell_script")
}

// readsOf evaluates all instances of a block.
func (s *fileSearch) readsOf(node graph.Node) (reads []snapshot.Read) {
	b := node.Block
	in := s.Tree.Calls[b.Module()]
	if in == nil || s.Tree.Declared(b) == nil {
		return nil
	}
	scopes, ok := s.scopesOf(in, maxInstances)
	if !ok {
		return []snapshot.Read{snapshot.Anything()}
	}
	switch b.Kind() {
	case target.Variable, target.Local, target.Output:
		for _, scope := range scopes {
			if result := scope.Named(b.Kind(), b.Name()); result != nil && isRootOutput(b) {
				reads = append(reads, mentioned(b.Name(), result.Value)...)
			}
		}
	default:
		for block, key := range s.instancesIn(scopes, b.Kind(), b.Name(), maxInstances) {
			if b.Kind() != target.Module || node.Opaque { // the arguments of any other call define its variables
				reads = append(reads, s.argumentReads(node, block.Instance(key))...)
			}
		}
	}
	for _, d := range s.Definitions(b) {
		scopes, _ = s.scopesOf(d.In, maxInstances)
		if body, isBody := d.Node.(*hclsyntax.Body); isBody && b.Kind() == target.Module && !node.Opaque {
			repetition := cmp.Or(body.Attributes["for_each"], body.Attributes["count"])
			if repetition == nil {
				continue
			}
			d.Node = repetition.Expr
		}
		_ = hclsyntax.VisitAll(d.Node, func(n hclsyntax.Node) hcl.Diagnostics { // it reports nothing
			if call, isCall := n.(*hclsyntax.FunctionCallExpr); isCall {
				for _, scope := range scopes {
					reads = append(reads, s.calls[callSite{scope, call}]...)
				}
			}
			return nil
		})
	}
	return reads
}

func (s *fileSearch) argumentReads(node graph.Node, instance eval.Instance) (reads []snapshot.Read) {
	workingDirs := []string{"."}
	for _, argument := range instance.Arguments {
		if strings.HasPrefix(argument.Name, "working_dir") {
			workingDirs = append(workingDirs, argument.Value.Paths()...)
		}
	}
	for _, argument := range instance.Arguments {
		isProgram := runsProgram(node) && argument.Name != "query"
		if isAboutTheCall(node, argument.Name) {
			continue
		}
		if packages.MatchString(argument.Name) {
			reads = append(reads, s.sourcesOf(argument.Value.Paths())...)
		}
		if isProgram && argument.Name == "program" && runsAnyScript(argument.Value) {
			reads = append(reads, snapshot.Anything())
		}
		if !isProgram {
			reads = append(reads, mentioned(argument.Name, argument.Value)...)
		}
		if runsProgram(node) && !strings.HasPrefix(argument.Name, "working_dir") {
			words, _ := argument.Value.Mentions(argument.Name)
			for _, dir := range workingDirs {
				reads = append(reads, snapshot.Command(dir, append([]string{""}, words...))...)
			}
		}
	}
	return reads
}

var interpreter = regexp.MustCompile(`(^|/)((ba|z)?sh|node|perl|pwsh|python[\d.]*|ruby)$`)

// runsAnyScript reports whether nothing is known of the script that a command runs.
func runsAnyScript(command *eval.Value) bool {
	words := command.Elements()
	if len(words) > 1 && slices.ContainsFunc(words[0].Patterns(), interpreter.MatchString) {
		words = words[1:2]
	}
	return len(words) == 1 && slices.Contains(words[0].Paths(), pattern.Any)
}

func isAboutTheCall(node graph.Node, argument string) bool {
	return argument == "module call" || argument == "instances" || node.Opaque && argument == "source"
}

func mentioned(argument string, value *eval.Value) []snapshot.Read {
	mentions, isComplete := value.Mentions(argument)
	if !isComplete {
		return []snapshot.Read{snapshot.Anything()}
	}
	return readsAs(snapshot.Names, ".", mentions...)
}

// unseenReads is for a program, and for a module whose files are not at hand. Both may read what lies beside the root.
func (s *fileSearch) unseenReads(node graph.Node) []snapshot.Read {
	in := s.Tree.Calls[node.Block.Module()]
	if runsProgram(node) {
		return append(readsAs(snapshot.Nearby, ".", ""), readsAs(snapshot.Nearby, in.Record.Dir, "")...)
	}
	if !node.Opaque || node.Block.Kind() != target.Module {
		return nil
	}
	sources := []string{node.Source}
	if node.Source == "" {
		sources = []string{pattern.Any}
		if scopes, _ := s.scopesOf(in, 1); len(scopes) > 0 {
			sources = scopes[0].Evaluate(s.Source.Body(in, target.Module, node.Block.Name()).Attributes["source"].Expr).Value.Patterns()
		}
	}
	reads := readsAs(snapshot.Nearby, ".", "")
	for _, source := range sources {
		isLocal := strings.HasPrefix(source, ".") || pattern.Prefix(source) == ""
		switch dir := terragrunt.BranchDir(source); {
		case dir != "":
			reads = append(reads, readsAs(snapshot.Names, ".", snapshot.Absolute(dir))...)
		case isLocal && node.Source != "": // in a submodule
			reads = append(reads, readsAs(snapshot.Names, ".", path.Join(in.Record.Dir, source))...)
		case isLocal: // it may be any module, which may read any file
			reads = append(reads, snapshot.Anything())
		}
	}
	return reads
}
