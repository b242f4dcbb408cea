// Package cli holds what spvd and spvd-opt share: spirv-opt's command line, and
// the reading and writing of the files that it names.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Args is a command line in spirv-opt's conventions.
type Args struct {
	Flags   []string // For the optimizer: in order, each value after "=", and -Oconfig files expanded.
	Inputs  []string
	Output  string
	Help    bool
	Version bool

	origins map[string]string // The file and line of each flag that came from a file.
}

// takesNextWord lists the flags whose value may be the next word. It includes those that
// spvd lacks, so that they are refused by name and their values not taken for files.
var takesNextWord = []string{
	"--set-spec-const-default-value", "--specialize", "--target-env", "--skip-pass", "--max-id-bound",
	"--convert-to-sampled-image", "--struct-packing", "--switch-descriptorset", "--modify-maximal-reconvergence",
	"--loop-fission", "--loop-fusion", "--loop-unroll-partial", "--loop-peeling-threshold", "-Oconfig", "-o",
}

// word is an argument, with its file and line unless it was on the command line.
type word struct{ text, origin string }

// Parse reads a command line. It leaves the optimizer's flags for the optimizer to judge.
func Parse(arguments []string) (*Args, error) {
	words := make([]word, len(arguments))
	for i, text := range arguments {
		words[i].text = text
	}
	var args Args
	return &args, args.add(words)
}

func (a *Args) add(words []word) error {
	for i := 0; i < len(words); i++ {
		w := words[i]
		if slices.Contains(takesNextWord, w.text) {
			if i++; i == len(words) {
				return w.errorf("%s needs a value", w.text)
			}
			w.text += "=" + words[i].text
		}
		if err := a.addWord(w); err != nil {
			return err
		}
	}
	return nil
}

func (a *Args) addWord(w word) error {
	name, value, _ := strings.Cut(w.text, "=")
	switch {
	case w.text == "-h", w.text == "--help":
		a.Help = true
	case w.text == "--version":
		a.Version = true
	case name == "-o" && a.Output != "":
		return w.errorf("more than one output: %s and %s", a.Output, value)
	case name == "-o":
		a.Output = value
	case name == "-Oconfig" && w.origin != "":
		return w.errorf("-Oconfig cannot be used inside a flag file")
	case name == "-Oconfig":
		words, err := readFlagFile(value)
		if err != nil {
			return err
		}
		return a.add(words)
	case len(w.text) > 1 && w.text[0] == '-':
		a.Flags = append(a.Flags, w.text)
		if w.origin != "" {
			if a.origins == nil {
				a.origins = map[string]string{}
			}
			a.origins[name] = w.origin
		}
	case w.origin != "":
		return w.errorf("%q is not a flag", w.text)
	default:
		a.Inputs = append(a.Inputs, w.text)
	}
	return nil
}

func (w word) errorf(format string, values ...any) error {
	if w.origin == "" {
		return fmt.Errorf(format, values...)
	}
	return fmt.Errorf("%s: %w", w.origin, fmt.Errorf(format, values...))
}

// Files returns the one input, which is "-" if none was named, and the output.
func (a *Args) Files() (input, output string, err error) {
	switch {
	case len(a.Inputs) > 1:
		return "", "", fmt.Errorf("more than one input: %s and %s", a.Inputs[0], a.Inputs[1])
	case a.Output == "":
		return "", "", errors.New(`no output: name one with -o, or use "-o -" for standard output`)
	case len(a.Inputs) == 0:
		return "-", a.Output, nil
	}
	return a.Inputs[0], a.Output, nil
}

// Locate adds the file and line to the optimizer's refusal of a flag, if the flag came from a file.
func (a *Args) Locate(refusal error) error {
	quoted := strings.FieldsFunc(refusal.Error(), func(r rune) bool { return strings.ContainsRune(` "=:;,?`, r) })
	for _, name := range quoted {
		if origin, ok := a.origins[name]; ok {
			return fmt.Errorf("%s: %w", origin, refusal)
		} else if strings.HasPrefix(name, "-") { // Any later flag is only a suggestion.
			break
		}
	}
	return refusal
}

// readFlagFile splits a file into words at white space. Quotes keep a value's spaces,
// and "#" begins a comment.
func readFlagFile(path string) ([]word, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, FileError(path, err)
	}
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, FileError(path, err)
	}
	var words []word
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		origin := fmt.Sprintf("%s:%d", path, i+1)
		for line = strings.TrimSpace(line); line != "" && line[0] != '#'; line = strings.TrimSpace(line) {
			next := word{origin: origin}
			var closed bool
			if next.text, line, closed = cutWord(line, "#"); !closed {
				return nil, next.errorf("a quote is not closed")
			}
			words = append(words, next)
		}
	}
	return words, nil
}

// Words splits a command at white space. Quotes keep a word's spaces, and no other sign is special.
func Words(line string) (words []string, err error) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		word, rest, closed := cutWord(line, "")
		if !closed {
			return nil, errors.New("a quote is not closed")
		}
		words, line = append(words, word), rest
	}
	return words, nil
}

// cutWord ends a word at white space, or at one of the signs in enders.
func cutWord(line, enders string) (first, rest string, closed bool) {
	var text strings.Builder
	var quote rune
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case quote == 0 && (unicode.IsSpace(r) || strings.ContainsRune(enders, r)):
			return text.String(), line, true
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		default:
			text.WriteString(line[:size])
		}
		line = line[size:]
	}
	return text.String(), "", quote == 0
}
