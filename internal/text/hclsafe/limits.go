package hclsafe

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
)

// The limits on one file.
const (
	MaxBytes     = 32 << 20
	MaxNesting   = 1000   // open brackets, braces, parentheses and interpolations
	MaxOperators = 10_000 // operators, indexes and directives in one expression
	// Parsing takes hundreds of bytes for each token, and a list has a token in every byte or two.
	MaxBlockTokens = 2_000_000 // in one top-level block or argument
	MaxFileTokens  = 10_000_000
	// MaxTextLines bounds the lines of a heredoc between two interpolations. The parser joins them in quadratic time.
	MaxTextLines = 50_000
)

func check(src []byte, filename string, lex lexer) error {
	if len(src) > MaxBytes {
		return diag.Errorf(diag.InputTooLarge, "the file is larger than %d MiB", MaxBytes>>20).
			At(diag.Range{File: filename}).WithFix("split it into several files")
	}
	// Lexing is half the cost of parsing, and most files cannot reach a limit.
	isShort := len(src) < MaxBlockTokens && count(src, "\n$%") <= MaxTextLines
	if isShort && count(src, "([{") <= MaxNesting && count(src, "!-+*/%<>=&|?[.") <= MaxOperators {
		return nil
	}
	return checkInWindows(src, filename, lex)
}

func count(src []byte, characters string) (n int) {
	for i := range len(characters) {
		n += bytes.Count(src, []byte{characters[i]})
	}
	return n
}

// level is one open bracket.
type level struct {
	closer    hclsyntax.TokenType
	outer     int  // operators in the enclosing expressions
	operators int  // operators in the current expression, the enclosing ones included
	byLine    bool // a newline ends an expression
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOParen: hclsyntax.TokenCParen, hclsyntax.TokenOBrack: hclsyntax.TokenCBrack,
	hclsyntax.TokenOBrace: hclsyntax.TokenCBrace, hclsyntax.TokenTemplateInterp: hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// meter measures a file token by token.
type meter struct {
	open                               []level
	previous                           hclsyntax.TokenType
	fileTokens, blockTokens, textLines int
}

func (m *meter) clone() *meter {
	copied := *m
	copied.open = slices.Clone(m.open)
	return &copied
}

func (m *meter) measure(tokens hclsyntax.Tokens) error {
	for i := range tokens {
		token := &tokens[i]
		m.count(token)
		m.nest(token)
		if problem, fix := m.excess(); problem != "" {
			return diag.Errorf(diag.InputTooLarge, "%s", problem).At(Range(token.Range)).WithFix("%s", fix)
		}
	}
	return nil
}

func (m *meter) excess() (problem, fix string) {
	const useFile = "keep the data in a file of its own, and read that with a function"
	switch {
	case len(m.open) > MaxNesting+1 || m.open[len(m.open)-1].operators > MaxOperators:
		return fmt.Sprintf("an expression is nested more than %d deep, or has more than %d operators", MaxNesting, MaxOperators), "split it into local values"
	case m.blockTokens > MaxBlockTokens:
		return fmt.Sprintf("a block or a value has more than %d tokens", MaxBlockTokens), useFile
	case m.fileTokens > MaxFileTokens:
		return fmt.Sprintf("the file has more than %d tokens", MaxFileTokens), "split it into several files"
	case m.textLines > MaxTextLines:
		return fmt.Sprintf("a text has more than %d lines", MaxTextLines), useFile
	}
	return "", ""
}

func (m *meter) count(token *hclsyntax.Token) {
	m.fileTokens++
	m.blockTokens++
	if len(m.open) == 1 && endsLine(token) {
		m.blockTokens = 0
	}
	if token.Type == hclsyntax.TokenStringLit || token.Type == hclsyntax.TokenQuotedLit {
		m.textLines++
	} else {
		m.textLines = 0
	}
}

func endsLine(token *hclsyntax.Token) bool {
	return token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenComment && bytes.HasSuffix(token.Bytes, []byte("\n"))
}

func (m *meter) nest(token *hclsyntax.Token) {
	top := &m.open[len(m.open)-1]
	switch token.Type {
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		if top.byLine && endsLine(token) {
			top.operators = top.outer
		}
		return
	case hclsyntax.TokenComma:
		top.operators = top.outer
	case hclsyntax.TokenIdent:
		if m.previous == hclsyntax.TokenOBrace && string(token.Bytes) == "for" {
			top.byLine = false
		}
	case top.closer:
		m.open = m.open[:len(m.open)-1]
	case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
		hclsyntax.TokenPercent, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan,
		hclsyntax.TokenGreaterThanEq, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenAnd, hclsyntax.TokenOr,
		hclsyntax.TokenQuestion, hclsyntax.TokenOBrack, hclsyntax.TokenDot, hclsyntax.TokenTemplateControl:
		top.operators++
	}
	if closer, ok := closers[token.Type]; ok {
		m.open = append(m.open, level{closer, top.operators, top.operators, token.Type == hclsyntax.TokenOBrace})
	}
	m.previous = token.Type
}
