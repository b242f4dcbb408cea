package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Printable escapes what a terminal would act on, so that a file's name or a
// string from a module stays text on one line.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && r != utf8.RuneError {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Printf writes a message as one printable line.
func Printf(out io.Writer, format string, values ...any) {
	fmt.Fprintln(out, Printable(fmt.Sprintf(format, values...)))
}

// WarnOnTerminal is how a thin client mentions trouble with the cache. Some build
// tools take any byte on standard error for a failure, and this must never cause one.
func WarnOnTerminal(format string, values ...any) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		Printf(os.Stderr, format, values...)
	}
}
