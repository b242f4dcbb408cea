package compile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// form is how a module is written.
type form int

const (
	binaryForm  form = iota
	numbersForm      // glslc -mfmt=num
	listForm         // glslc -mfmt=c
	hexForm          // glslang -x, and --vn if there is a variable
)

// render returns the output file for a module.
func (c *Command) render(module []byte, manners Manners) []byte {
	switch {
	case c.form == numbersForm:
		return append(appendWords(nil, module, 4, "\n"), '\n')
	case c.form == listForm:
		return append(appendWords([]byte("{"), module, 4, "\n"), "}\n"...)
	case c.form == hexForm && c.variable == "":
		return append(appendWords([]byte(manners.Banner+"\t"), module, 8, "\n\t"), '\n')
	case c.form == hexForm:
		head := manners.Banner + "\t #pragma once\nconst uint32_t " + c.variable + "[] = {\n\t"
		return append(appendWords([]byte(head), module, 8, "\n\t"), "\n};\n"...)
	}
	return module
}

func appendWords(text, module []byte, perLine int, lineBreak string) []byte {
	text = slices.Grow(text, 3*len(module))
	for i := range len(module) / 4 {
		if i > 0 {
			if text = append(text, ','); i%perLine == 0 {
				text = append(text, lineBreak...)
			}
		}
		word := module[4*i:]
		text = hex.AppendEncode(append(text, "0x"...), []byte{word[3], word[2], word[1], word[0]})
	}
	return text
}

// moduleIn undoes render. It fails unless render gives that very output back.
func (c *Command) moduleIn(output []byte, manners *Manners) (module []byte, ok bool) {
	module = output
	if c.form != binaryForm {
		text := output
		if c.form == hexForm {
			manners.Banner = string(output[:bytes.IndexByte(output, '\n')+1])
			text = text[bytes.IndexByte(text, '{')+1:]
		}
		module = nil
		for _, after := range bytes.Split(text, []byte("0x"))[1:] {
			word, _ := hex.DecodeString(string(after[:min(8, len(after))])) // The comparison below sees any fault.
			slices.Reverse(word)
			module = append(module, word...)
		}
	}
	const magic, headerSize = 0x07230203, 20
	return module, len(module) >= headerSize && binary.LittleEndian.Uint32(module) == magic && bytes.Equal(c.render(module, *manners), output)
}

// rule returns the depfile for a product, in the spelling of this command.
func (u *Unit) rule(target string, p *Product) (depfile []byte, ok bool) {
	paths, ok := u.paths(p.Routes)
	source := u.Command.Source
	switch u.Command.Tool {
	case Glslc:
		paths = inHashOrder(paths)
	case Glslang:
		slices.Sort(paths)
	case Slangc:
		source = u.Files[0].Path
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == source })
	}
	escape := u.Command.model().escape
	depfile = []byte(escape(target) + ": " + escape(source))
	for _, path := range paths {
		depfile = append(append(depfile, ' '), escape(path)...)
	}
	return append(depfile, p.newline()...), ok
}

func escapeForMake(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b == '$' {
			escaped.WriteByte('$')
		} else if strings.IndexByte(` :#[]\`, b) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(b)
	}
	return escaped.String()
}

// streams returns what the compiler prints for a product.
func (c *Command) streams(p *Product) (stdout, stderr []byte) {
	switch name := []byte(c.Source + p.newline()); p.Echo {
	case EchoOnStdout:
		return name, nil
	case EchoOnStderr:
		return nil, name
	}
	return p.Stdout, p.Stderr
}
