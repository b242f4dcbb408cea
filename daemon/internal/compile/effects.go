package compile

import (
	"os"

	"github.com/spvd/spvd/client/files"
)

// effects are what a compiler leaves behind when it succeeds.
type effects struct {
	depfile        written // Without a path if none is wanted.
	output         written // Without a path if it goes to the standard output.
	stdout, stderr []byte
}

type written struct {
	path    string
	content []byte
}

// effectsOf returns what the unit's command would do in making p. Its error is a *Bypass.
func (u *Unit) effectsOf(p *Product) (*effects, error) {
	c := u.Command
	e := &effects{output: written{c.output, c.render(p.Module, p.Manners)}}
	e.stdout, e.stderr = c.streams(p)
	if c.Tool == Glslc && c.output == "-" {
		e.output.path = ""
	}
	if c.depfile != "" {
		rule, ok := u.rule(c.target, p)
		if !ok {
			return nil, &Bypass{unknownInclude, "the stored result has other includes"}
		}
		e.depfile = written{c.depfile, rule}
	}
	return e, nil
}

// apply writes and prints. After an error it has printed no message.
func (e *effects) apply() error {
	if e.depfile.path != "" {
		if err := write(e.depfile.path, e.depfile.content); err != nil {
			return err
		}
	}
	if e.output.path == "" {
		if _, err := os.Stdout.Write(e.output.content); err != nil {
			return &Bypass{unwritable, err.Error()}
		}
	} else if err := write(e.output.path, e.output.content); err != nil {
		return err
	}
	say(e.stdout, e.stderr)
	return nil
}

// write leaves it to the real program to say, in its own words, why a file cannot be written.
func write(path string, content []byte) error {
	if err := (files.Writer{Streams: true}).Write(path, content); err != nil {
		return &Bypass{unwritable, err.Error()}
	}
	return nil
}

// say prints a compiler's messages, and like the compiler does not mind if nobody listens.
// Where both streams are one pipe, a C program's standard output comes last, when it exits.
func say(stdout, stderr []byte) {
	if len(stderr) > 0 {
		_, _ = os.Stderr.Write(stderr)
	}
	if len(stdout) > 0 {
		_, _ = os.Stdout.Write(stdout)
	}
}
