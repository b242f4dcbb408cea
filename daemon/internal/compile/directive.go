package compile

import (
	"bytes"
	"iter"
	"slices"
)

// directive is an #include, with the place of its file's name in the text.
type directive struct {
	Link
	start, end int // Around the quotes or angle brackets.
}

// includesIn returns what a text may include, in any branch.
//
// To find too much costs a needless read, and to find too little gives a stale
// result. So it does not track comments and strings, on which the compilers'
// releases differ, and it reads the text both with its lines joined and as it is.
func includesIn(text []byte) (links []Link, err error) {
	for _, reading := range append(continuedLines(text), text) {
		found, computed := directivesIn(reading)
		if computed != "" {
			err = &Bypass{unknownInclude, "#include " + computed}
		}
		for _, directive := range found {
			if !slices.Contains(links, directive.Link) {
				links = append(links, directive.Link)
			}
		}
	}
	return links, err
}

// continuedLines returns the lines that backslashes make of several, joined, if they may be includes.
func continuedLines(text []byte) (lines [][]byte) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return lines
		}
		start, end := at-len(lineBefore(text, at)), at
		for ; end < len(text) && text[end] != '\n'; end++ {
			if bytes.HasPrefix(text[end:], []byte("\\\r\n")) {
				end += 2
			} else if bytes.HasPrefix(text[end:], []byte("\\\n")) {
				end++
			}
		}
		if line := joinLines(text[start:end]); len(line) < end-start && bytes.Contains(line, []byte("include")) {
			lines = append(lines, line)
		}
		text = text[end:]
	}
}

// directivesIn returns the includes of a text whose lines are not joined, and the macro if one stands in for a name.
func directivesIn(text []byte) (found []directive, computed string) {
	for start, end := range occurrences(text, "include") {
		before := bytes.TrimRight(text[:start], blanks)
		if !bytes.HasSuffix(before, []byte("#")) && !bytes.HasSuffix(before, []byte("*/")) || inLineComment(text, start) {
			continue
		}
		rest := skipBlanks(text[end:], blanks)
		if len(rest) == 0 {
			continue
		}
		line := rest
		if lineEnd := bytes.IndexAny(rest, "\r\n"); lineEnd >= 0 {
			line = rest[:lineEnd]
		}
		switch opening := rest[0]; {
		case opening == '"' || opening == '<':
			closing := opening
			if opening == '<' {
				closing = '>'
			}
			if length := bytes.IndexByte(line[1:], closing); length > 0 {
				at := len(text) - len(rest)
				found = append(found, directive{Link{Name: string(line[1 : 1+length]), Angled: opening == '<'}, at, at + length + 2})
			}
		case isNamePart(rune(opening)) && len(text)-len(rest) > end && string(bytes.TrimLeft(lineBefore(text, len(before)), blanks)) == "#":
			computed = string(line)
		}
	}
	return found, computed
}

// RenameIncludes returns text with each include's name replaced. It fails unless
// all are plainly directives, since what only looks like one may be part of a string.
func RenameIncludes(text []byte, rename func(name string, angled bool) string) (renamed []byte, ok bool) {
	found, _ := directivesIn(text)
	if len(continuedLines(text)) > 0 {
		return nil, false
	}
	done := 0
	for _, d := range found {
		if string(bytes.Join(bytes.Fields(lineBefore(text, d.start)), nil)) != "#include" {
			return nil, false
		}
		renamed, done = append(append(renamed, text[done:d.start]...), `"`+rename(d.Name, d.Angled)+`"`...), d.end
	}
	return append(renamed, text[done:]...), true
}

const blanks = " \t\v\f"

// occurrences yields where word starts and ends in text.
func occurrences(text []byte, word string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for end := 0; ; {
			found := bytes.Index(text[end:], []byte(word))
			if end += found + len(word); found < 0 || !yield(end-len(word), end) {
				return
			}
		}
	}
}

func lineBefore(text []byte, at int) []byte {
	return text[bytes.LastIndexAny(text[:at], "\r\n")+1 : at]
}

// inLineComment tells whether the byte at this place is surely in a comment.
func inLineComment(text []byte, at int) bool {
	line := bytes.TrimLeft(lineBefore(text, at), blanks)
	return bytes.HasPrefix(line, []byte("//")) && !bytes.Contains(line, []byte("*/"))
}

// skipBlanks drops the blanks and block comments at the start of text.
func skipBlanks(text []byte, blanks string) []byte {
	for {
		if text = bytes.TrimLeft(text, blanks); !bytes.HasPrefix(text, []byte("/*")) {
			return text
		}
		_, text, _ = bytes.Cut(text[2:], []byte("*/"))
	}
}

// joinLines drops each backslash that ends a line, with the line's end.
func joinLines(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	joined := make([]byte, 0, len(text))
	for {
		before, after, found := bytes.Cut(text, []byte(`\`))
		if joined = append(joined, before...); !found {
			return joined
		}
		if text = bytes.TrimPrefix(bytes.TrimPrefix(after, []byte("\r")), []byte("\n")); len(text) == len(after) {
			joined = append(joined, '\\')
		}
	}
}

func isNamePart(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' || r >= 0x80
}
