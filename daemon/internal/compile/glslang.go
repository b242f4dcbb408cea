package compile

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

var glslang = model{
	parse: parseGlslang,
	scratch: func(c *Command, output, depfile string) (words []string) {
		if c.outputAt == 0 {
			words = append(words, "-o", output)
		}
		if c.depfileAt == 0 {
			words = append(words, "--depfile", depfile)
		}
		return words
	},
	directives: includesIn,
	folderOf: func(path string) string {
		if last := strings.LastIndexAny(path, `/\`); last >= 0 {
			return path[:last]
		}
		return "."
	},
	join:      func(folder, name string) string { return strings.ReplaceAll(folder+"/"+name, `\`, "/") },
	escape:    escapeForMake,
	signature: "GL_GOOGLE_include_directive",
}

const (
	glslangSwitches = `-C -R -d -l -r -w -g0 -Od -fhlsl_functionality1 --relaxed-errors --suppress-warnings
		--auto-map-binding --auto-map-bindings --amb --auto-map-locations --aml --auto-sampled-textures
		--discard-is-terminate --enhanced-msgs --error-column --flatten-uniform-array --flatten-uniform-arrays --fua
		--hlsl-dx-position-w --hlsl-dx9-compatible --hlsl-enable-16bit-types --hlsl-iomap --hlsl-iomapper --hlsl-iomapping
		--hlsl-offsets --invert-y --iy --keep-uncalled --ku --lto --nan-clamp --no-link --no-storage-format --nsf
		--relax-set-binding-limits --spirv-val --validate-io --bindings-per-resource-type`
	glslangSettings = `-e --entry-point --source-entrypoint --sep --glsl-version --uniform-base`
	glslangShifts   = `--sib --ssb --sbb --stb --suavb --sub --scb --scsb --sab`
)

func parseGlslang(c *Command, a *arguments) error {
	generates := false
	for a.more() {
		start := a.next
		word := a.take()
		if strings.HasPrefix(word, "--") {
			word = strings.ToLower(word)
		}
		switch {
		case !isOption(word):
			c.setSource(a, word)
		case len(word) > 2 && strings.Contains("DUP", word[1:2]):
			c.Macros = append(c.Macros, Macro{word[1], word[2:]})
		case isOneOf(word, "--d --define-macro --u --undef-macro --p --preamble-text"):
			c.Macros = append(c.Macros, Macro{strings.ToUpper(word)[2], a.take()})
		case strings.HasPrefix(word, "-I") && len(word) > 2:
			c.Folders = append(c.Folders, word[2:])
		case word == "-o":
			c.output, c.outputAt = a.take(), len(c.bare)+1
		case word == "--depfile":
			c.depfile, c.depfileAt = a.take(), len(c.bare)+1
		case word == "-x":
			c.form = hexForm
		case word == "--vn", word == "--variable-name":
			c.form, c.variable = hexForm, a.take()
		case word == "--quiet":
			c.quiet = true
		case word == "-S":
			if c.Stage = a.take(); !slices.Contains(Stages, c.Stage) {
				a.refuse("-S " + c.Stage)
			}
		case word == "-O", word == "-Os":
			if spvdOptimizes(a, start, word) {
				c.Flags = []string{word}
				continue
			}
			c.option(a, word, 0)
		case word == "-D":
			c.HLSL = true
		case word == "-g", word == "-gV", word == "-gVS":
			c.Debug, c.verbatim = true, c.verbatim || word != "-g"
			c.option(a, word, 0)
		case isOneOf(word, "-V -V100 -G -G100"):
			generates = true
			c.option(a, word, 0)
		case word == "--client", word == "--target-env":
			generates = true
			c.option(a, word, 1)
		case isOneOf(word, glslangSwitches), strings.HasPrefix(word, "-u"):
			c.option(a, word, 0)
		case isOneOf(word, glslangSettings):
			c.option(a, word, 1)
		case isOneOf(word, "--set-atomic-counter-block --sacb --set-block-storage --sbs"):
			c.option(a, word, 2)
		case isOneOf(word, "--set-default-uniform-block --sdub"):
			c.option(a, word, 3)
		case isOneOf(word, glslangShifts), strings.HasPrefix(word, "--shift-"):
			c.option(a, word, shiftWords(a))
		case isOneOf(word, "--resource-set-binding --resource-set-bindings --rsb"):
			rest := append(slices.Clone(a.words[a.next:]), "-")
			c.option(a, word, slices.IndexFunc(rest, isOption))
		default:
			a.refuse(word)
		}
		c.bare = append(c.bare, a.words[start:a.next]...)
	}

	stage, language := endings(c.Source)
	c.Peculiar = c.Stage != "" && language == "hlsl" && !c.HLSL // Releases differ on the language.
	c.HLSL = c.HLSL || language == "hlsl"
	stage = cmp.Or(c.Stage, stage)
	c.output = cmp.Or(c.output, stage+".spv")
	c.target = c.output
	switch {
	case path.Ext(c.Source) == ".conf" || stage == "":
		return &Bypass{notOneSource, c.Source + " has no stage"}
	case !generates:
		return &Bypass{unknownOutput, "no SPIR-V is asked for"}
	}
	return nil
}

// spvdOptimizes tells whether the level at a.words[at] is spvd's to carry out. A
// mixture of levels is left to glslang, and so is a level that ends a list of bindings.
func spvdOptimizes(a *arguments, at int, level string) bool {
	mixed := slices.ContainsFunc(a.words, func(word string) bool { return word != level && isOneOf(word, "-O -Os -Od") })
	endsList := slices.ContainsFunc(a.words[:at], func(word string) bool {
		return startsWithOneOf(strings.ToLower(word), "--resource-set-binding --rsb")
	}) && !isOption(a.peek()) && a.peek() != ""
	return a.hasLevel(level) && !mixed && !endsList
}

// shiftWords counts the words that belong to a shift of bindings: perhaps a stage, then numbers.
func shiftWords(a *arguments) (count int) {
	words := a.words[a.next:]
	if slices.Contains(Stages, a.peek()) {
		count++
	}
	for count < len(words) && isNumber(words[count]) {
		count++
	}
	if count < len(words) && isNumber(words[count][:min(1, len(words[count]))]) {
		a.refuse(words[count]) // It may be taken for a number.
	}
	return count
}
