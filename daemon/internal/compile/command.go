package compile

import (
	"cmp"
	"slices"
	"strings"
)

// Command is a compiler's command line, understood word for word.
type Command struct {
	Tool    Tool
	Source  string
	Folders []string   // Searched for includes, in order.
	Macros  []Macro    // In order.
	Options [][]string // All else that bears on the module or the messages, in order.
	Stage   string     // One of Stages if an option names it.
	HLSL    bool
	Debug   bool     // Whether the module holds the paths of its sources.
	Flags   []string // The optimizer flags that stand for -O or -Os.
	// Peculiar is set if the program does something for this command that its library does not.
	Peculiar bool

	quiet    bool // Whether glslang keeps the source's name to itself.
	verbatim bool // Whether the module holds the command line, which therefore must run as it is.
	form     form
	variable string // The name of the C array.
	output   string
	depfile  string // Empty if none is wanted.
	target   string // Of the depfile's rule.

	// bare is the command line without optimization. The names of the output and
	// the depfile are at these positions, or nowhere for 0.
	bare                []string
	outputAt, depfileAt int
}

// Macro is one -D, -U or -P.
type Macro struct {
	Kind byte // 'D', 'U' or 'P'.
	Text string
}

func (m Macro) String() string { return "-" + string(m.Kind) + m.Text }

// Bypass is a reason to run the real program, uncached.
type Bypass struct {
	Reason string // One of a few, by which bypasses are counted.
	Detail string
}

func (b *Bypass) Error() string {
	if b.Detail == "" {
		return b.Reason
	}
	return b.Reason + ": " + b.Detail
}

// The reasons for a bypass.
const (
	otherCompiler     = "unknown compiler"
	wrapper           = "wrapper"
	unknownOption     = "unmodelled option"
	notOneSource      = "not one source file"
	unknownInclude    = "unmodelled include"
	unknownOutput     = "unmodelled output"
	editedMeanwhile   = "edited during the compile"
	compileFailed     = "the compile failed"
	optimizerDeclined = "the optimizer declined"
	unwritable        = "cannot write"
)

// arguments is a command line that is being read.
type arguments struct {
	words []string
	next  int
	err   error // The first word that was not understood.
	// hasLevel tells whether the compiler takes "-O" or "-Os". One that does not must be left to say so.
	hasLevel func(level string) bool
}

func (a *arguments) more() bool { return a.err == nil && a.next < len(a.words) }

// peek returns the next word, or "" at the end.
func (a *arguments) peek() string {
	if a.next == len(a.words) {
		return ""
	}
	return a.words[a.next]
}

// take returns the next word. Compilers differ on what an empty one means.
func (a *arguments) take() string {
	word := a.peek()
	if word == "" {
		a.refuse("an empty or missing argument")
		return ""
	}
	a.next++
	return word
}

// value returns what is joined to an option of two characters, or else the next word.
func (a *arguments) value(word string) string {
	if len(word) > 2 {
		return word[2:]
	}
	return a.take()
}

func (a *arguments) refuse(word string) {
	a.err = cmp.Or(a.err, error(&Bypass{unknownOption, word}))
}

// option takes the values that follow a name, and records the whole.
func (c *Command) option(a *arguments, name string, values int) {
	option := []string{name}
	for range values {
		option = append(option, a.take())
	}
	c.Options = append(c.Options, option)
}

func (c *Command) setSource(a *arguments, word string) {
	if c.Source != "" {
		a.err = cmp.Or(a.err, error(&Bypass{notOneSource, c.Source + " and " + word}))
	}
	c.Source = word
}

// parse reads the arguments of a compiler. Its error is a *Bypass.
func parse(compiler *Compiler, words []string) (*Command, error) {
	c := &Command{Tool: compiler.Tool}
	a := &arguments{words: words, hasLevel: func(level string) bool { return slices.Contains(compiler.Levels, level) }}
	err := c.model().parse(c, a)
	if a.err == nil && c.Source == "" {
		err = &Bypass{notOneSource, "none is named"}
	}
	if err = cmp.Or(a.err, err); err != nil {
		return nil, err
	}
	for _, macro := range c.Macros {
		if links, err := c.model().directives([]byte(macro.Text)); err != nil || len(links) > 0 {
			return nil, &Bypass{unknownInclude, macro.String()}
		}
	}
	return c, nil
}

func (c *Command) model() *model { return models[c.Tool] }

// scratchArguments returns the command line that compiles without optimizing, into other files.
func (c *Command) scratchArguments(output, depfile string) []string {
	words := slices.Clone(c.bare)
	if c.outputAt > 0 {
		words[c.outputAt] = output
	}
	if c.depfileAt > 0 {
		words[c.depfileAt] = depfile
	}
	return append(words, c.model().scratch(c, output, depfile)...)
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// isOneOf tells whether word is in a list that spaces separate.
func isOneOf(word, list string) bool {
	for known := range strings.FieldsSeq(list) {
		if word == known {
			return true
		}
	}
	return false
}

// startsWithOneOf is isOneOf for options with a joined value.
func startsWithOneOf(word, list string) bool {
	for known := range strings.FieldsSeq(list) {
		if strings.HasPrefix(word, known) {
			return true
		}
	}
	return false
}

// SourceStage returns the stage that an option names, or else the source's ending.
func (c *Command) SourceStage() string {
	stage, _ := endings(c.Source)
	return cmp.Or(c.Stage, stage)
}
