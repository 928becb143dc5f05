package snapshot

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

// Read is one way in which a plan may come to read files.
type Read struct {
	How How
	// Text is a pattern, whose relative paths start at Dir.
	Dir, Text string
}

// How says what is done with the text of a [Read].
type How uint8

// The ways to read.
const (
	Opens   How = iota // it is the path of a file
	Renders            // it is the path of a template, which may open other files
	Names              // it goes to a provider, so it or a word in it may be the path of a file or a directory
	Runs               // it is a part of a command
	Nearby             // there is none, and whatever lies in Dir may be read
)

// Anything stands for a reader of which nothing is known.
func Anything() Read { return Read{How: Opens, Dir: ".", Text: pattern.Any} }

// Touched returns a changed file that one of the reads may come to, or "".
func (d *Diff) Touched(reads ...Read) string {
	for _, read := range reads {
		if through := d.After.throughLinks(read); through != read {
			if name := d.Touched(through); name != "" {
				return name
			}
		}
		staysInside := !strings.Contains(read.Text, "..") && !strings.Contains(read.Text, Absolute("."))
		if read.How == Names && staysInside && len(d.Changed(read.Dir)) == 0 { // as for nearly all strings
			continue
		}
		if name := d.touched.Get(fmt.Sprint(read), func() string { return d.touchedBy(read) }); name != "" {
			return name
		}
	}
	return ""
}

// throughLinks resolves the part of a path that climbs, since what is above a link to a directory is what is above its destination.
func (s *FS) throughLinks(read Read) Read {
	end := strings.LastIndex(read.Text, "/../") + len("/..")
	if end < len("/..") || read.How == Runs || !pattern.IsLiteral(read.Text[:end]) {
		return read
	}
	written, isInside := Locate(read.Dir, read.Text[:end])
	climb, isAbsolute := strings.CutPrefix(read.Text[:end], Absolute(".")+"/")
	if !isAbsolute {
		climb = read.Dir + "/" + climb
	}
	if resolved := s.Real(climb); isInside && resolved != written && fs.ValidPath(resolved) && !s.IsCopy(read.Dir) {
		read.Text = Absolute(resolved) + read.Text[end:]
	}
	return read
}

var fileFunction = regexp.MustCompile(`\b(file\w*|templatefile)\s*\(`)

func (d *Diff) touchedBy(read Read) string {
	switch read.How {
	case Names:
		return d.named(read.Dir, read.Text)
	case Nearby:
		return d.beside(read.Dir, implied)
	case Runs:
		return d.readByProgram(read.Dir, read.Text)
	}
	p, isInside := Locate(read.Dir, read.Text)
	if !isInside {
		return ""
	}
	if name := d.Matching(p); name != "" || read.How == Opens {
		return name
	}
	if slices.ContainsFunc(d.After.Find(p), func(name string) bool { return fileFunction.MatchString(d.After.text(name)) }) {
		return d.Matching(pattern.Any)
	}
	return ""
}

// text returns nothing for what is no file of text.
func (s *FS) text(name string) string {
	data, _ := textin.ReadFile(s, name, hclsafe.MaxBytes)
	return string(data)
}

func (d *Diff) named(dir, text string) string {
	const longest = 4096 // more is a document
	if len(text) > longest {
		return ""
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=,;&|<>`, r) })
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "/") })
	for _, word := range append(words, text) {
		for _, written := range expanded(word) {
			if !mayBePath(written) {
				continue
			}
			if pattern.Prefix(written) == "" { // most such strings are names or addresses, which would fit files all over
				written = "./" + written
			}
			p, isInside := Locate(dir, written)
			if !isInside {
				continue
			}
			if name := cmp.Or(d.Matching(p), d.Matching(path.Join(p, pattern.Any))); name != "" {
				return name
			}
		}
	}
	return ""
}

// mayBePath rules out the strings of which only punctuation is known.
func mayBePath(word string) bool {
	isAlphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return word == "." || word == ".." || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") || strings.ContainsFunc(word, isAlphanumeric)
}

func expanded(word string) []string {
	if strings.Contains(word, "*") && !strings.ContainsAny(word, `":`) { // those are in policies
		return pattern.Glob(word)
	}
	return []string{word}
}
