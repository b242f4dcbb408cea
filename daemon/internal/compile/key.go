package compile

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// Version changes with the meaning of a key or the layout of a Product, and with
// nothing else: a compile's result outlasts upgrades of spvd.
const Version = 1

// Part is one piece of a key. Only Data counts; the rest is for saying what has changed.
type Part struct {
	Name  string
	Data  []byte
	Shown string
}

// part returns a piece whose data cannot be taken for that of another kind.
func part(kind, name, shown string, write func(*coder)) Part {
	var w coder
	w.put(kind)
	write(&w)
	return Part{name, w.data, shown}
}

// Key covers everything but how paths are spelled, and what is done with the module.
// The scan has already turned each search into its result, so a file that comes to
// shadow another changes the key, and a folder that is not used leaves no trace.
func (u *Unit) Key() []Part {
	c := u.Command
	stage, language := endings(c.Source)
	parts := []Part{
		part("compiler", "the compiler", u.Compiler.Files[0].Path, func(w *coder) {
			w.put(string(c.Tool), string(u.Compiler.ID[:]))
			w.strings(&u.Environment)
		}),
		part("stage", "the stage or language", c.Stage, func(w *coder) {
			w.put(c.Stage, stage, language)
			w.bool(&c.HLSL)
		}),
		part("options", "the options", strings.Join(slices.Concat(c.Options...), " "), func(w *coder) {
			list(w, &c.Options, w.strings)
			w.bool(&c.quiet)
			w.bool(new(c.form == hexForm))
		}),
	}
	for _, macro := range c.Macros {
		name, _, _ := strings.Cut(macro.Text, "=")
		name = map[byte]string{'D': "define " + name, 'U': "undefine " + name, 'P': "the preamble"}[macro.Kind]
		parts = append(parts, part("macro", name, macro.String(), func(w *coder) { w.put(macro.String()) }))
	}
	return append(parts, u.treeKey()...)
}

func (u *Unit) treeKey() (parts []Part) {
	names, paths := make([]string, len(u.Digests)), make([]string, len(u.Digests))
	names[u.Files[0].Text] = "the source"
	for _, file := range u.Files {
		for _, link := range file.Links {
			if link.To >= 0 && names[u.Files[link.To].Text] == "" {
				names[u.Files[link.To].Text], paths[u.Files[link.To].Text] = "include "+link.Name, u.Files[link.To].Path
			}
		}
	}
	for i := range u.Digests {
		parts = append(parts, part("text", names[i], paths[i], func(w *coder) { w.digest(&u.Digests[i]) }))
	}
	return append(parts, part("links", "which file includes which", "", func(w *coder) {
		list(w, &u.Files, func(file *File) {
			number(w, &file.Text)
			list(w, &file.Links, func(link *Link) {
				w.put(link.Name)
				w.bool(&link.Angled)
				number(w, &link.To)
			})
		})
	}))
}

// Spelling covers what Key leaves out: how the compiler would spell each path.
// It joins the key of a product that IsSpelled.
func (u *Unit) Spelling() Part {
	c := u.Command
	return part("spelling", "the spelling of paths (in debug information or messages)", c.Source, func(w *coder) {
		w.put(c.Source)
		w.strings(&c.Folders)
		list(w, &u.Files, func(file *File) {
			w.put(file.Path)
			number(w, &file.Folder)
			list(w, &file.Links, func(link *Link) { number(w, &link.Base) })
		})
		if c.verbatim {
			w.put(u.Dir)
			w.strings(&c.bare)
		} else if c.Tool == Slangc { // Its debug information names the folder that it is installed in.
			w.put(u.Compiler.Files[0].Path)
		}
	})
}

// IsSpelled tells whether paths may have found their way into p.
func (u *Unit) IsSpelled(p *Product) bool {
	return p.Speaks() || u.Command.Debug || u.Mentions("__FILE__") || slices.ContainsFunc(u.Files, func(file File) bool {
		return bytes.Contains(p.Module, []byte(path.Base(strings.ReplaceAll(file.Path, `\`, "/"))))
	})
}
