package hclsafe

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// lexer is one of HCL's lexers, and whether it may start afresh between two tokens outside a string.
type lexer struct {
	lex       func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)
	resumable bool
}

var (
	configLexer   = lexer{hclsyntax.LexConfig, true}
	templateLexer = lexer{hclsyntax.LexTemplate, false}
)

// checkInWindows lexes a piece at a time, since all the tokens of a file may take a hundred times its size.
func checkInWindows(src []byte, filename string, l lexer) error {
	const smallestWindow = 32 << 10
	m := &meter{open: []level{{byLine: true}}}
	start, window := hcl.InitialPos, smallestWindow
	for {
		end := min(start.Byte+window, len(src))
		tokens, _ := l.lex(src[start.Byte:end], filename, start) // the parser reports what is wrong
		if end == len(src) {
			return m.measure(tokens)
		}
		tokens = withoutOpenComment(tokens)
		cut := 0
		if l.resumable {
			cut = lastBreak(tokens)
		}
		if cut == 0 { // a longer window will see these tokens again
			if err := m.clone().measure(tokens); err != nil {
				return err
			}
			window *= 2
			continue
		}
		if err := m.measure(tokens[:cut]); err != nil {
			return err
		}
		start, window = tokens[cut-1].Range.End, smallestWindow
	}
}

// withoutOpenComment drops a /* comment that the window has cut, and that was therefore lexed as code.
func withoutOpenComment(tokens hclsyntax.Tokens) hclsyntax.Tokens {
	for i := 1; i < len(tokens); i++ {
		touching := tokens[i-1].Range.End.Byte == tokens[i].Range.Start.Byte
		if touching && tokens[i-1].Type == hclsyntax.TokenSlash && tokens[i].Type == hclsyntax.TokenStar {
			return tokens[:i-1]
		}
	}
	return tokens
}

// lastBreak returns the number of tokens up to the last comma or line end outside a string.
func lastBreak(tokens hclsyntax.Tokens) (cut int) {
	openStrings := 0
	for i := range tokens {
		switch token := &tokens[i]; {
		case token.Type == hclsyntax.TokenOQuote || token.Type == hclsyntax.TokenOHeredoc:
			openStrings++
		case token.Type == hclsyntax.TokenCQuote || token.Type == hclsyntax.TokenCHeredoc:
			openStrings--
		case openStrings == 0 && (token.Type == hclsyntax.TokenComma || endsLine(token)):
			cut = i + 1
		}
	}
	return cut
}
