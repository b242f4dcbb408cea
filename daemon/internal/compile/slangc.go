package compile

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// slangc's levels are lists of passes of its own, so its result is cached as it is.
var slangc = model{
	parse: parseSlangc,
	scratch: func(c *Command, _, depfile string) []string {
		if c.depfileAt == 0 {
			return []string{"-depfile", depfile}
		}
		return nil
	},
	directives: importsIn,
	folderOf:   glslang.folderOf,
	join:       glslang.join,
	escape:     escapeForMake,
	signature:  "SLANG_RUN_SPIRV_VALIDATION",
}

const (
	slangcSwitches = `-O -O0 -O1 -O2 -O3 -g0 -emit-spirv-directly -emit-spirv-via-glsl -matrix-layout-column-major
		-matrix-layout-row-major -fvk-use-entrypoint-name -fvk-use-gl-layout -fvk-use-dx-layout -fvk-use-c-layout
		-fvk-use-scalar-layout -force-glsl-scalar-layout -fvk-invert-y -fvk-use-dx-position-w -fspv-reflect -preserve-params
		-allow-glsl -ignore-capabilities -restrictive-capability-check -skip-spirv-validation -zero-initialize -whole-program
		-minimum-slang-optimization -disable-short-circuit -unscoped-enum -default-image-format-unknown`
	slangcSettings = `-entry -stage -profile -capability -std -fp-mode -warnings-as-errors -warnings-disable -bindless-space-index`
	slangcPairs    = `-fvk-b-shift -fvk-s-shift -fvk-t-shift -fvk-u-shift -fvk-bind-globals`
)

func parseSlangc(c *Command, a *arguments) error {
	targets := 0
	for a.more() {
		start := a.next
		switch word := a.take(); {
		case !isOption(word):
			c.setSource(a, word)
			c.option(a, path.Base(strings.ReplaceAll(word, `\`, "/")), 0) // It names the module, and options hold for the file before them.
		case strings.HasPrefix(word, "-D"):
			c.Macros = append(c.Macros, Macro{'D', a.value(word)})
		case strings.HasPrefix(word, "-I"):
			c.Folders = append(c.Folders, a.value(word))
		case word == "-o" && c.output == "":
			c.output, c.outputAt = a.take(), len(c.bare)+1
			c.Options = append(c.Options, []string{word, path.Ext(c.output)}) // It holds for the entry point before it.
		case word == "-depfile" && c.depfile == "":
			c.depfile, c.depfileAt = a.take(), len(c.bare)+1
		case word == "-target" && a.peek() == "spirv":
			targets++
			c.option(a, word, 1)
		case isOneOf(word, "-g -g1 -g2 -g3"):
			c.Debug = true
			c.option(a, word, 0)
		case isOneOf(word, slangcSwitches), strings.HasPrefix(word, "-W"):
			c.option(a, word, 0)
		case isOneOf(word, slangcSettings), word == "-lang" && isOneOf(a.peek(), "slang hlsl glsl"):
			c.option(a, word, 1)
		case isOneOf(word, slangcPairs):
			c.option(a, word, 2)
		default:
			a.refuse(word)
		}
		c.bare = append(c.bare, a.words[start:a.next]...)
	}
	c.target = c.output
	if c.output == "" || c.output == "-" || targets > 1 || targets == 0 && path.Ext(c.output) != ".spv" {
		return &Bypass{unknownOutput, "it is not one SPIR-V file"}
	} else if stage, language := endings(c.Source); stage+language == "" && path.Ext(c.Source) != ".slang" {
		return &Bypass{notOneSource, c.Source + " is not source text"}
	}
	return nil
}

// importsIn returns a text's includes, and a link for every name of a file that one of its imports may stand for.
func importsIn(text []byte) ([]Link, error) {
	for _, word := range []string{"__has_include", "__DATE__", "__TIME"} {
		if bytes.Contains(text, []byte(word)) {
			return nil, &Bypass{unknownInclude, word}
		}
	}
	links, err := includesIn(text)
	text = joinLines(text)
	for _, keyword := range []string{"import", "__include", "implementing"} {
		for start, end := range occurrences(text, keyword) {
			if inLineComment(text, start) {
				continue
			}
			for _, name := range moduleFiles(text[end:]) {
				if link := (Link{Name: name}); !slices.Contains(links, link) {
					links = append(links, link)
				}
			}
		}
	}
	return links, err
}

// moduleFiles returns the files that the name at the start of text may stand for:
// a_b.c is a_b/c or a-b/c, compiled, as source or as literate source.
func moduleFiles(text []byte) (names []string) {
	var module string
	if text = skipBlanks(text, " \t\r\n"); bytes.HasPrefix(text, []byte(`"`)) {
		name, _, _ := bytes.Cut(text[1:], []byte(`"`))
		if bytes.ContainsAny(name, "\r\n") {
			return nil
		}
		module, names = strings.TrimSuffix(string(name), ".slang"), []string{string(name)}
	} else {
		for {
			rest := bytes.TrimLeftFunc(text, isNamePart)
			module += string(text[:len(text)-len(rest)])
			if text = skipBlanks(rest, " \t\r\n"); !bytes.HasPrefix(text, []byte(".")) {
				break
			}
			module, text = module+"/", skipBlanks(text[1:], " \t\r\n")
		}
		if !bytes.HasPrefix(text, []byte(";")) {
			return nil
		}
	}
	if module == "" {
		return nil
	}
	for _, stem := range []string{module, strings.ReplaceAll(module, "_", "-")} {
		names = append(names, stem+".slang-module", stem+".slang", stem+".slang.md")
	}
	return names
}
