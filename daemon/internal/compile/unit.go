package compile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"
)

// Digest is a SHA-256.
type Digest [sha256.Size]byte

// Unit is all that one compile depends on. Whoever has it needs no file but the compiler.
type Unit struct {
	Compiler    Compiler
	Arguments   []string
	Dir         string   // The working folder.
	Environment []string // The variables that the compiler reads.
	Tree

	Command *Command // Arguments, parsed.
}

// Product is what a compile made, without the names that differ from call to call.
type Product struct {
	Module         []byte  // Before spvd's optimizer.
	Routes         []Route // To the files that were included.
	Stdout, Stderr []byte
	Manners
	Took time.Duration // The processor time of the real program.
}

// Manners are what a release of a compiler does the same way for every shader.
type Manners struct {
	Banner string // The first line of glslang's text forms.
	Echo   Echo
	CRLF   bool // Whether lines end so in depfiles and on the standard streams.
}

// Echo tells where the source's name is printed, if that is all that the compiler says.
type Echo int

// The values of Echo.
const (
	NoEcho Echo = iota
	EchoOnStdout
	EchoOnStderr
)

func (m Manners) newline() string {
	if m.CRLF {
		return "\r\n"
	}
	return "\n"
}

// Learn adds to m what the real program showed in making p.
func (m *Manners) Learn(p *Product) {
	m.CRLF = p.CRLF
	if p.Banner != "" {
		m.Banner = p.Banner
	}
	if p.Echo != NoEcho {
		m.Echo = p.Echo
	}
}

// For returns the manners that c brings out, and whether m has them all.
func (m Manners) For(c *Command) (_ Manners, known bool) {
	needsBanner, needsEcho := c.form == hexForm, c.Tool == Glslang && !c.quiet
	if !needsBanner {
		m.Banner = ""
	}
	if !needsEcho {
		m.Echo = NoEcho
	}
	return m, needsBanner == (m.Banner != "") && needsEcho == (m.Echo != NoEcho)
}

// Speaks tells whether the compiler had anything to say about the shader.
func (p *Product) Speaks() bool { return len(p.Stdout)+len(p.Stderr) > 0 }

// Mentions tells whether word is in any text or macro.
func (u *Unit) Mentions(word string) bool {
	return slices.ContainsFunc(u.Texts, func(text []byte) bool { return bytes.Contains(text, []byte(word)) }) ||
		slices.ContainsFunc(u.Command.Macros, func(m Macro) bool { return strings.Contains(m.Text, word) })
}

// Agrees tells whether two products of the unit have the same module, and the same files in their depfiles.
func (u *Unit) Agrees(a, b *Product) bool {
	first, _ := u.paths(a.Routes)
	second, _ := u.paths(b.Routes)
	slices.Sort(first)
	slices.Sort(second)
	return bytes.Equal(a.Module, b.Module) && a.Speaks() == b.Speaks() && slices.Equal(first, second)
}

// finish completes a unit that has been received.
func (u *Unit) finish() (err error) {
	if models[u.Compiler.Tool] == nil || len(u.Compiler.Files) == 0 {
		return errors.New("it names no known compiler")
	} else if u.Command, err = parse(&u.Compiler, u.Arguments); err != nil {
		return err
	} else if !u.valid(u.Command) {
		return errors.New("its includes lead nowhere")
	}
	return nil
}
