package worker

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spvd/spvd/daemon/internal/compile"
)

const maxCopies = 512

// copies are a unit's texts as files of one folder, with the macros written in.
// There is one for each spelling of a file, so that a depfile tells which were met.
type copies struct {
	unit  *compile.Unit
	files []copied // The source first.
	cut   bool     // Whether a circle of includes was cut, so that a failure may be the copies' fault.
}

type copied struct {
	place *compile.Place
	text  []byte
}

func copyName(i int) string { return fmt.Sprintf("spvd-include-%d.h", i) }

// copyTree fails unless the copies surely compile to the unit's module.
func copyTree(u *compile.Unit) (*copies, bool) {
	c := &copies{unit: u}
	if _, ok := c.add(u.Start(), nil); !ok || u.Mentions("__FILE__") {
		return nil, false
	}
	var ok bool
	c.files[0].text, ok = withMacros(c.files[0].text, u.Command)
	return c, ok
}

// add copies the file at a place, whose includers are above, and returns its name.
func (c *copies) add(place *compile.Place, above []*compile.File) (name string, ok bool) {
	index := len(c.files)
	if same := slices.IndexFunc(c.files, func(f copied) bool { return f.place.File == place.File && f.place.Path == place.Path }); same > 0 {
		return copyName(same), true
	} else if index == maxCopies {
		return "", false
	}
	c.files = append(c.files, copied{place: place})
	circle := slices.Contains(above, place.File)
	c.cut, ok = c.cut || circle, true
	text, plain := compile.RenameIncludes(c.unit.Texts[place.File.Text], func(name string, angled bool) string {
		link := place.File.Find(name, angled)
		if link < 0 || circle || place.File.Links[link].To < 0 {
			return absentFolder + name
		}
		name, added := c.add(c.unit.Follow(place, link), append(slices.Clip(above), place.File))
		ok = ok && added
		return name
	})
	c.files[index].text = text
	return copyName(index), ok && plain
}

// absentFolder does not exist, so not even ".." leads out of it.
const absentFolder = "spvd-absent/"

// versionLine matches a text up to the end of its #version line, in the releases of GLSL where "#line N" numbers the next line.
var versionLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?:[ \t]|\r?\n|//[^\r\n\\]*\r?\n|/\*(?:[^*\r\\]|\r\n|\*+[^*/\r\\]|\*+\r\n)*\*+/)*` +
		`#[ \t]*version[ \t]+(?:3[0-3]0|4[0-6]0)(?:[ \t]+[a-z]+)?[ \t]*(?://[^\r\n\\]*)?\r?\n`)
})

// withMacros returns a source with the command's macros after its #version, and the lines numbered as before.
func withMacros(source []byte, c *compile.Command) ([]byte, bool) {
	if len(c.Macros) == 0 {
		return source, true
	}
	head := 0
	if !c.HLSL {
		head = len(versionLine().Find(source))
		if head == 0 || slices.ContainsFunc(c.Options, func(option []string) bool { return strings.HasPrefix(option[0], "-std=") }) {
			return nil, false
		}
	}
	text := slices.Clone(source[:head])
	var defined []string
	for _, macro := range slices.Backward(c.Macros) { // The last of one name wins.
		name, value, _ := strings.Cut(macro.Text, "=")
		if strings.ContainsAny(macro.Text, "\r\n\\") || strings.Contains(macro.Text, "/*") {
			return nil, false
		} else if !slices.Contains(defined, name) {
			defined, text = append(defined, name), fmt.Appendf(text, "#define %s %s\n", name, value)
		}
	}
	text = fmt.Appendf(text, "#line %d\n", bytes.Count(source[:head], []byte("\n"))+1)
	return append(text, source[head:]...), true
}

func (c *copies) routesIn(depfile string) (routes []compile.Route) {
	for i, file := range c.files {
		if strings.Contains(depfile, copyName(i)) {
			routes = append(routes, file.place.Route)
		}
	}
	return routes
}

// restoreNames puts the user's names into messages about the copies, whose source was called input.
func (c *copies) restoreNames(messages, input string) string {
	names := []string{input, c.unit.Command.Source, absentFolder, ""}
	for i, file := range c.files {
		names = append(names, copyName(i), file.place.Path)
	}
	return strings.NewReplacer(names...).Replace(messages)
}
