package stack

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/uses"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// link is a Link with its ends at hand.
type link struct {
	Link
	reader, source *root
	// carried says that a change has passed along it.
	carried bool
}

func (a *analysis) linkRoots() error {
	a.owners = newOwners(a.roots)
	for _, r := range a.roots {
		merged := map[linkKey]*link{}
		for _, read := range r.reads {
			sources, isCertain := a.owners.of(read)
			if read.states == nil && read.dirs == nil { // it is only a guess that a state is read
				a.connect(r, read, keep(sources, func(s *root) bool { return s != r }), false, merged)
				continue
			}
			if !isCertain && read.kind != Terragrunt && !slices.ContainsFunc(sources, read.mayBeAnsweredBy) {
				// A pipeline may put a root's state elsewhere than its files say.
				sources = keep(a.roots, func(s *root) bool { return s != r && (!s.isOpaque() || s.backend == "") && read.mayBeAnsweredBy(s) })
			}
			if linked := a.connect(r, read, sources, isCertain, merged); !isCertain && !r.deleted {
				a.report(r, read, linked)
			}
		}
	}
	for _, declared := range a.options.AddLinks {
		if err := a.declare(declared); err != nil {
			return err
		}
	}
	slices.SortStableFunc(a.links, func(x, y *link) int {
		return cmp.Or(strings.Compare(x.reader.dir, y.reader.dir), strings.Compare(x.source.dir, y.source.dir), strings.Compare(x.Output, y.Output))
	})
	for _, l := range a.links {
		slices.SortFunc(l.Blocks, target.Block.Compare)
		l.Blocks = slices.Compact(l.Blocks)
		l.source.readBy = append(l.source.readBy, l)
	}
	return nil
}

// linkKey makes one link of those that the instances of a data source give.
type linkKey struct {
	source *root
	output string
	at     diag.Range
}

// connect links a root to the sources that a read may mean, and returns those that it has linked.
func (a *analysis) connect(r *root, read stateRead, sources []*root, isCertain bool, merged map[linkKey]*link) (linked []string) {
	for _, source := range sources {
		readers := read.readers
		if !isCertain { // reading an output that a root lacks would be an error
			readers = keep(readers, func(by uses.Reader) bool { return source.mayHave(by.Output) })
		}
		isRuledOut := len(readers) == 0 && !isCertain && read.kind != Terragrunt
		if isRuledOut || a.skipsLink(r, source) {
			continue
		}
		linked = append(linked, a.shown(source.dir))
		linkFor := func(output string) *link {
			key := linkKey{source, output, read.at}
			if merged[key] == nil {
				merged[key] = a.addLink(r, source, Link{Kind: read.kind, Output: output, Uncertain: true, Range: a.shownRange(read.at)})
			}
			merged[key].Uncertain = merged[key].Uncertain && !isCertain
			return merged[key]
		}
		if len(readers) == 0 {
			linkFor("")
		}
		for _, by := range readers {
			l := linkFor(by.Output)
			if by.Block == (target.Block{}) {
				l.Everything = true
			} else {
				l.Blocks = append(l.Blocks, by.Block)
			}
		}
	}
	return linked
}

func (read stateRead) mayBeAnsweredBy(source *root) bool {
	return slices.ContainsFunc(read.readers, func(by uses.Reader) bool { return source.mayHave(by.Output) })
}

// mayHave reports whether the root has, or had, an output of that name, or any if the name is empty.
func (r *root) mayHave(output string) bool {
	return r.hasOtherOutputs || r.outputs[output] || output == "" && len(r.outputs) > 0
}

func (a *analysis) skipsLink(reader, source *root) bool {
	return slices.ContainsFunc(a.options.SkipLinks, func(l Link) bool {
		return matches(l.Reader, a.shown(reader.dir)) && matches(l.Source, a.shown(source.dir))
	})
}

func (a *analysis) addLink(reader, source *root, l Link) *link {
	l.Reader, l.Source = a.shown(reader.dir), a.shown(source.dir)
	added := &link{Link: l, reader: reader, source: source}
	a.links = append(a.links, added)
	return added
}

func (a *analysis) report(r *root, read stateRead, linked []string) {
	var what []string
	for _, id := range read.states {
		what = append(what, pattern.Show(id.Type+":"+id.Place))
	}
	for _, dir := range read.dirs {
		what = append(what, pattern.Show(a.shown(dir)))
	}
	subject := fmt.Sprintf("in %s, %s reads %s", a.shown(r.dir), read.name, quote.List(distinct(what), 3))
	d := diag.Notef(diag.UnresolvedLink, "%s, which none of these roots can answer", subject)
	if len(linked) > 0 {
		d = diag.Warningf(diag.UnresolvedLink, "%s, which is not resolved, and counts for %s", subject, quote.List(linked, 5))
	}
	if !slices.ContainsFunc(r.notes, func(earlier diag.Diagnostic) bool { return earlier.Summary == d.Summary }) {
		a.note(r, d.At(read.at))
	}
}

func (a *analysis) declare(l Link) error {
	var ends [2]*root
	for i, dir := range []string{l.Reader, l.Source} {
		ends[i] = a.byDir[path.Join(a.options.Dir, dir)]
		if ends[i] == nil || dir == "" {
			return diag.Errorf(diag.Usage, "a link names %q, which is not a root", dir).WithFix("correct the name").WithFix("add it as a root")
		}
	}
	reader, source := ends[0], ends[1]
	if l.Output != "" && !source.mayHave(l.Output) {
		return diag.Errorf(diag.Usage, "a link names the output %s, which %s does not have", l.Output, l.Source)
	}
	for _, block := range l.Blocks {
		if _, isDeclared := reader.graph.Node(block); !isDeclared && reader.graph != nil {
			return diag.Errorf(diag.Usage, "a link names %s, which %s does not declare", block, l.Reader)
		}
	}
	a.addLink(reader, source, Link{Kind: Declared, Output: l.Output, Blocks: slices.Clone(l.Blocks), Everything: l.Everything || len(l.Blocks) == 0})
	return nil
}
