package report

import (
	"fmt"
	"strings"
)

// rank orders the parts of the Markdown by how long they are kept when it must shrink.
type rank int

const (
	rankDestructive rank = iota
	rankVerdict
	rankDestructiveDetail
	rankChanges
	rankNotes
	rankDetail
	rankScope
	ranks
)

// section is a frame around items. Every string in it is finished Markdown.
type section struct {
	opening, closing string
	// cutMark starts a line that counts what was left out. Without one, there is no such line.
	cutMark string
	items   []item
	rank    rank

	opened bool
	shown  int
}

// item is a line that stands for one thing, and the lines of its detail.
type item struct {
	text       string
	detail     []string
	detailRank rank

	detailShown int
}

func (s *section) moreItems(n int) string { return s.cutLine(n, fmt.Sprintf("%d more", n)) }
func (s *section) moreLines(n int) string { return s.cutLine(n, plural(n, "more line")) }

func (s *section) cutLine(n int, count string) string {
	if n == 0 || s.cutMark == "" {
		return ""
	}
	return s.cutMark + "… and " + count + "\n"
}

// budget is the number of bytes that are left. Whatever is shown has paid for
// the line that counts its cut, and gets that back once nothing of it is cut.
type budget int

func (b *budget) spend(bytes int) bool {
	if bytes > int(*b) {
		return false
	}
	*b -= budget(bytes)
	return true
}

// allot decides how much of each section is shown.
func (b *budget) allot(sections []*section) {
	for r := range ranks {
		for _, s := range sections {
			if s.rank != r {
				continue
			}
			b.open(s)
			b.showItems(s)
			if r == rankDestructive && s.shown < len(s.items) {
				return // nothing harmless may take the place of a destroy
			}
		}
		if r == rankDestructive { // each section can then at least say how much it has lost
			for _, s := range sections {
				b.open(s)
			}
		}
		// One long diff must not crowd out the first lines of all the others.
		for _, most := range []int{3, 20, 200, int(*b)} {
			for _, s := range sections {
				b.showDetails(s, r, most)
			}
		}
	}
}

func (b *budget) open(s *section) {
	if !s.opened && len(s.items) > 0 {
		s.opened = b.spend(len(s.opening) + len(s.closing) + len(s.moreItems(len(s.items))))
	}
}

func (b *budget) showItems(s *section) {
	for ; s.opened && s.shown < len(s.items); s.shown++ {
		next := s.items[s.shown]
		cost := len(next.text) + len(s.moreLines(len(next.detail)))
		if s.shown == len(s.items)-1 {
			cost -= len(s.moreItems(len(s.items)))
		}
		if !b.spend(cost) {
			return
		}
	}
}

func (b *budget) showDetails(s *section, r rank, most int) {
	for i := range s.items[:s.shown] {
		it := &s.items[i]
		for ; it.detailRank <= r && it.detailShown < min(len(it.detail), most); it.detailShown++ {
			cost := len(it.detail[it.detailShown])
			if it.detailShown == len(it.detail)-1 {
				cost -= len(s.moreLines(len(it.detail)))
			}
			if !b.spend(cost) {
				break
			}
		}
	}
}

// write returns the number of items and lines of detail that it has left out.
func (s *section) write(out *strings.Builder) (omitted int) {
	for _, it := range s.items[s.shown:] {
		omitted += 1 + len(it.detail)
	}
	if !s.opened {
		return omitted
	}
	out.WriteString(s.opening)
	for _, it := range s.items[:s.shown] {
		out.WriteString(it.text)
		out.WriteString(strings.Join(it.detail[:it.detailShown], ""))
		out.WriteString(s.moreLines(len(it.detail) - it.detailShown))
		omitted += len(it.detail) - it.detailShown
	}
	out.WriteString(s.moreItems(len(s.items) - s.shown))
	out.WriteString(s.closing)
	return omitted
}
