package asm

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// token is a word, a punctuation mark or a string with its quotes. At the end of the text it is empty.
type token struct {
	text   string
	offset int
}

func (t token) startsWith(c byte) bool { return t.text != "" && t.text[0] == c }

// String spells the token for a message: short, on one line, and with no control codes.
func (t token) String() string {
	if t.text == "" {
		return "the end of the text"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// lexer cuts text into tokens, and sees two of them at a time.
type lexer struct {
	text        string
	token, next token
}

func newLexer(text string) lexer {
	l := lexer{text: text}
	l.take()
	l.take()
	return l
}

// take returns the current token and moves on.
func (l *lexer) take() token {
	taken := l.token
	start := skipBlanks(l.text, l.next.offset+len(l.next.text))
	l.token, l.next = l.next, token{l.text[start : start+tokenLength(l.text[start:])], start}
	return taken
}

// atInstruction tells whether the operands of an instruction end here. Line breaks mean nothing.
func (l *lexer) atInstruction() bool {
	text := l.token.text
	isOpcode := len(text) > 2 && text[:2] == "Op" && 'A' <= text[2] && text[2] <= 'Z'
	return text == "" || isOpcode || l.next.text == "="
}

func (l *lexer) errorAt(t token, format string, args ...any) error {
	before := l.text[:t.offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1, fmt.Sprintf(format, args...)}
}

// skipBlanks returns the offset of the first token from at on.
func skipBlanks(text string, at int) int {
	for inComment := false; at < len(text); at++ {
		switch text[at] {
		case '\n', '\r':
			inComment = false
		case ';':
			inComment = true
		case ' ', '\t':
		default:
			if !inComment {
				return at
			}
		}
	}
	return at
}

func tokenLength(text string) int {
	if strings.HasPrefix(text, `"`) {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '"':
				return i + 1
			}
		}
		return len(text)
	}
	for i := range len(text) {
		switch text[i] {
		case ' ', '\t', '\r', '\n', ';', '"', '=', '(', ',', ')':
			return max(i, 1)
		}
	}
	return len(text)
}

// unquote returns the value of a string token, in which a backslash stands for the byte after it.
func unquote(quoted string) (value string, closed bool) {
	var text []byte
	for i := 1; i < len(quoted); i++ {
		if quoted[i] == '"' {
			return string(text), true
		}
		if quoted[i] == '\\' && i+1 < len(quoted) {
			i++
		}
		text = append(text, quoted[i])
	}
	return "", false
}

// hasCRLF tells whether the text was saved with CRLF line ends. Only a line break
// outside strings is evidence: a string may hold the source of a shader that was.
func hasCRLF(text string) bool {
	end := 0
	for l := newLexer(text); ; {
		t := l.take()
		if line, _, found := strings.Cut(text[end:t.offset], "\n"); found || t.text == "" {
			return found && strings.HasSuffix(line, "\r")
		}
		end = t.offset + len(t.text)
	}
}
