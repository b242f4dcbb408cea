package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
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
