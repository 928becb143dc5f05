// Package hclsafe parses HCL within limits. The parser recurses without a
// bound of its own, and a stack overflow cannot be recovered from.
package hclsafe

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
)

// Parse parses a file in native syntax. The error holds diagnostics.
func Parse(src []byte, filename string) (*hclsyntax.Body, error) {
	return ParseAt(src, filename, hcl.InitialPos)
}

// ParseAt parses a part of a file that starts at start.
func ParseAt(src []byte, filename string, start hcl.Pos) (*hclsyntax.Body, error) {
	if err := check(src, filename, configLexer); err != nil {
		return nil, err
	}
	file, problems := hclsyntax.ParseConfig(src, filename, start)
	if problems.HasErrors() {
		return nil, Diagnostics(problems).Err()
	}
	return file.Body.(*hclsyntax.Body), nil
}

// ParseExpression parses one expression that starts at start.
func ParseExpression(src []byte, filename string, start hcl.Pos) (hclsyntax.Expression, error) {
	// Newlines do not end a lone expression, just as inside parentheses.
	if err := check(append([]byte("("), src...), filename, configLexer); err != nil {
		return nil, err
	}
	expr, problems := hclsyntax.ParseExpression(src, filename, start)
	return expr, Diagnostics(problems).Err()
}

// ParseTemplate parses a template that starts at start.
func ParseTemplate(src []byte, filename string, start hcl.Pos) (hclsyntax.Expression, error) {
	if err := check(src, filename, templateLexer); err != nil {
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
