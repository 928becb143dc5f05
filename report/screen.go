package report

import (
	"slices"
	"strings"
)

const forcesReplacement = "forces replacement"

// screen decides which values of the Markdown are in view. Entries come in the order of their danger,
// and none gets a line while a more dangerous one has lost any.
type screen struct {
	linesLeft int
	folded    []item // the entries that are not wholly in view
}

func (s *screen) show(entries []entry, detailRank rank) (items []item) {
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].danger() == entries[0].danger() {
			n++
		}
		for i, share := range s.share(entries[:n]) {
			items = append(items, s.shorten(entries[i], share).item(detailRank))
		}
		entries = entries[n:]
	}
	return items
}

// share deals out the lines that are left among equally dangerous entries, one at a time.
func (s *screen) share(equals []entry) []int {
	shares := make([]int, len(equals))
	for dealt := true; dealt; {
		dealt = false
		for i, e := range equals {
			if s.linesLeft > 0 && shares[i] < len(e.lines) {
				shares[i]++
				s.linesLeft--
				dealt = true
			}
		}
	}
	return shares
}

// shorten keeps a number of an entry's lines, and first those that say why it is replaced.
func (s *screen) shorten(e entry, share int) entry {
	if share == len(e.lines) {
		return e
	}
	s.folded = append(s.folded, e.item(rankDetail))
	e.heading += " # " + plural(len(e.lines), "line") + " below"
	forcing := slices.IndexFunc(e.lines, func(l line) bool { return strings.HasSuffix(l.text, forcesReplacement) })
	first := min(max(forcing, 0), len(e.lines)-share)
	e.lines = e.lines[first : first+share]
	return e
}
