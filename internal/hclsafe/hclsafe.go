// Package hclsafe parses HCL within limits. The parser recurses without a
// bound of its own, and a stack overflow cannot be recovered from.
package hclsafe

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
)

// The limits on one file.
const (
	MaxBytes     = 32 << 20
	MaxNesting   = 1000   // open brackets, braces, parentheses and interpolations
	MaxOperators = 10_000 // operators, indexes and directives in one expression
)

// Parse parses a file in native syntax. The error holds diagnostics.
func Parse(src []byte, filename string) (*hclsyntax.Body, error) {
	if err := check(src, filename, hclsyntax.LexConfig); err != nil {
		return nil, err
	}
	file, problems := hclsyntax.ParseConfig(src, filename, hcl.InitialPos)
	if problems.HasErrors() {
		return nil, Diagnostics(problems).Err()
	}
	return file.Body.(*hclsyntax.Body), nil
}

// ParseExpression parses one expression that starts at start.
func ParseExpression(src []byte, filename string, start hcl.Pos) (hclsyntax.Expression, error) {
	// Newlines do not end a lone expression, just as inside parentheses.
	if err := check(append([]byte("("), src...), filename, hclsyntax.LexExpression); err != nil {
		return nil, err
	}
	expr, problems := hclsyntax.ParseExpression(src, filename, start)
	return expr, Diagnostics(problems).Err()
}

// ParseTemplate parses a template that starts at start.
func ParseTemplate(src []byte, filename string, start hcl.Pos) (hclsyntax.Expression, error) {
	if err := check(src, filename, hclsyntax.LexTemplate); err != nil {
		return nil, err
	}
	expr, problems := hclsyntax.ParseTemplate(src, filename, start)
	return expr, Diagnostics(problems).Err()
}

// Diagnostics converts the first few of HCL's errors.
func Diagnostics(problems hcl.Diagnostics) diag.List {
	const maxShown = 10
	var list diag.List
	for _, problem := range problems {
		if problem.Severity != hcl.DiagError || len(list) == maxShown {
			continue
		}
		d := diag.Errorf(diag.InvalidConfig, "%s", problem.Summary).WithDetail(problem.Detail)
		if problem.Subject != nil {
			d = d.At(Range(*problem.Subject))
		}
		list = append(list, d)
	}
	return list
}

// Range converts a source range.
func Range(r hcl.Range) diag.Range {
	return diag.Range{File: r.Filename, Line: r.Start.Line, Column: r.Start.Column, EndLine: r.End.Line}
}

type lexer func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

func check(src []byte, filename string, lex lexer) error {
	if len(src) > MaxBytes {
		return diag.Errorf(diag.InputTooLarge, "the file is larger than %d MiB", MaxBytes>>20).
			At(diag.Range{File: filename}).WithFix("split it into several files")
	}
	// Lexing is half the cost of parsing, and most files cannot reach a limit.
	if count(src, "([{") <= MaxNesting && count(src, "!-+*/%<>=&|?[.") <= MaxOperators {
		return nil
	}
	tokens, _ := lex(src, filename, hcl.InitialPos)
	return checkTokens(tokens)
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

func checkTokens(tokens hclsyntax.Tokens) error {
	open := []level{{byLine: true}}
	previous := hclsyntax.TokenNil
	for _, token := range tokens {
		top := &open[len(open)-1]
		switch token.Type {
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			if top.byLine && bytes.HasSuffix(token.Bytes, []byte("\n")) {
				top.operators = top.outer
			}
			continue
		case hclsyntax.TokenComma:
			top.operators = top.outer
		case hclsyntax.TokenIdent:
			if previous == hclsyntax.TokenOBrace && string(token.Bytes) == "for" {
				top.byLine = false
			}
		case top.closer:
			open = open[:len(open)-1]
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan,
			hclsyntax.TokenGreaterThanEq, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenAnd, hclsyntax.TokenOr,
			hclsyntax.TokenQuestion, hclsyntax.TokenOBrack, hclsyntax.TokenDot, hclsyntax.TokenTemplateControl:
			top.operators++
		}
		if closer, ok := closers[token.Type]; ok {
			open = append(open, level{closer, top.operators, top.operators, token.Type == hclsyntax.TokenOBrace})
		}
		if len(open) > MaxNesting+1 || top.operators > MaxOperators {
			return diag.Errorf(diag.InputTooLarge, "an expression is nested more than %d deep, or has more than %d operators", MaxNesting, MaxOperators).
				At(Range(token.Range)).WithFix("split it into local values")
		}
		previous = token.Type
	}
	return nil
}
