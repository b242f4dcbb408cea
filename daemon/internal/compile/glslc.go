package compile

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var glslc = model{
	parse: parseGlslc,
	scratch: func(c *Command, output, depfile string) []string {
		return []string{"-o", output, "-MD", "-MF", depfile, "-MT", c.target}
	},
	directives: includesIn,
	folderOf:   func(path string) string { return path[:max(strings.LastIndexAny(path, `/\`), 0)] },
	join: func(folder, name string) string {
		if folder == "" || strings.HasSuffix(folder, "/") {
			return folder + name
		}
		return folder + "/" + name
	},
	escape:    func(path string) string { return path },
	signature: "GL_GOOGLE_include_directive",
}

const (
	glslcSwitches = `-w -Werror -fauto-bind-uniforms -fauto-map-locations -fauto-combined-image-sampler -fhlsl-16bit-types
		-fhlsl_functionality1 -fhlsl-functionality1 -fhlsl-iomap -fhlsl-offsets -finvert-y -fnan-clamp`
	glslcSettings = `--target-env= --target-spv= -std= -flimit=`
	glslcBases    = `-fimage-binding-base -fsampler-binding-base -ftexture-binding-base -fubo-binding-base
		-fcbuffer-binding-base -fssbo-binding-base -fuav-binding-base`
)

// Late begins an option of glslc that follows the source, and so has no effect on it.
const Late = "late"

// GlslcStage returns the one of Stages that glslc means by name, or "".
func GlslcStage(name string) string {
	if long := slices.Index([]string{"vertex", "tesscontrol", "tesseval", "geometry", "fragment", "compute"}, name); long >= 0 {
		return Stages[long]
	} else if slices.Contains(Stages, name) {
		return name
	}
	return ""
}

func parseGlslc(c *Command, a *arguments) error {
	var level, language string
	var separately, wantsDepfile bool
	var preserving []string
	for a.more() {
		start := a.next
		word := a.take()
		_, setting, _ := strings.Cut(word, "=")
		switch {
		case !isOption(word):
			c.setSource(a, word)
		case strings.HasPrefix(word, "-D") && len(word) > 2:
			c.Macros = append(c.Macros, Macro{'D', word[2:]})
			name, _, _ := strings.Cut(word[2:], "=")
			c.Peculiar = c.Peculiar || name == "" || strings.HasPrefix(name, "GL_") || strings.Contains(name, "__")
		case strings.HasPrefix(word, "-I"):
			c.Folders = append(c.Folders, a.value(word))

		// The scratch run has its own words for these.
		case strings.HasPrefix(word, "-o"):
			c.output = a.value(word)
			c.bare = append(c.bare, "-O0") // Like any option, it ends a list of bindings.
			continue
		case word == "-MD" && !wantsDepfile, word == "-MF", word == "-MT", word == "-O", word == "-Os", word == "-O0":
			switch word {
			case "-MD":
				wantsDepfile = true
			case "-MF":
				c.depfile = a.take()
			case "-MT":
				c.target = a.take()
			default:
				level = word
			}
			c.bare = append(c.bare, "-O0")
			continue

		case word == "-c":
			separately = true
		case word == "-mfmt=bin":
			c.form = binaryForm
		case word == "-mfmt=num":
			c.form = numbersForm
		case word == "-mfmt=c":
			c.form = listForm
		case c.Source != "" && startsWithOneOf(word, "-fshader-stage= -fentry-point="):
			c.Options = append(c.Options, []string{Late, word})
		case c.Source != "" && strings.HasPrefix(word, "-x"):
			c.Options = append(c.Options, []string{Late, "-x", a.value(word)})
		case strings.HasPrefix(word, "-fshader-stage="):
			if c.Stage = GlslcStage(setting); c.Stage == "" {
				a.refuse(word)
			}
		case strings.HasPrefix(word, "-x"):
			if language = a.value(word); language != "glsl" && language != "hlsl" {
				a.refuse("-x " + language)
			}
		case word == "-g":
			c.Debug = true
			c.option(a, word, 0)
		case word == "-fpreserve-bindings", strings.HasPrefix(word, "-fmax-id-bound="):
			preserving = append(preserving, "--"+word[2:])
			c.option(a, word, 0)
		case isOneOf(word, glslcSwitches), startsWithOneOf(word, glslcSettings), strings.HasPrefix(word, "-fentry-point="):
			c.option(a, word, 0)
		case isOneOf(word, glslcBases) && GlslcStage(a.peek()) != "":
			c.option(a, word, 2)
		case isOneOf(word, glslcBases):
			c.option(a, word, 1)
		case word == "-fresource-set-binding":
			c.option(a, word, registerWords(a.words[a.next:]))
		default:
			a.refuse(word)
		}
		c.bare = append(c.bare, a.words[start:a.next]...)
	}

	c.HLSL = language == "hlsl" || language == "" && path.Ext(c.Source) == ".hlsl"
	if level == "-O" || level == "-Os" {
		if !c.Debug {
			c.Flags = []string{"--strip-debug"}
		}
		c.Flags = slices.Concat(c.Flags, []string{level}, preserving)
	}
	if path.Ext(c.Source) == ".spvasm" {
		return &Bypass{notOneSource, c.Source + " is assembly"}
	}
	return c.nameGlslcOutputs(separately, wantsDepfile)
}

// registerWords counts the words that belong to -fresource-set-binding: perhaps a stage, then triples.
func registerWords(words []string) (count int) {
	if len(words) > 0 && GlslcStage(words[0]) != "" {
		count++
	}
	for count+3 <= len(words) && !slices.ContainsFunc(words[count:count+3], isOption) {
		count += 3
	}
	return count
}

// nameGlslcOutputs fills in the names that the command line leaves to glslc.
func (c *Command) nameGlslcOutputs(separately, wantsDepfile bool) error {
	if !wantsDepfile && c.depfile+c.target != "" || c.depfile == "-" {
		return &Bypass{unknownOption, "-MF or -MT"}
	}
	natural := c.output
	if natural == "" {
		c.output = "a.spv"
		switch base, ending := filepath.Base(c.Source), path.Ext(c.Source); {
		case !separately && !wantsDepfile:
			natural = c.output
		case strings.Contains(base, `\`):
			return &Bypass{unknownOutput, "its name"}
		case isOneOf(ending, ".vert .tesc .tese .geom .frag .comp"):
			natural = base + ".spv"
		case isOneOf(ending, ".glsl .hlsl"):
			natural = strings.TrimSuffix(base, ending) + ".spv"
		default: // Releases differ.
			return &Bypass{unknownOutput, "its name"}
		}
		if separately {
			c.output = natural
		}
	}
	c.target = cmp.Or(c.target, natural)
	if wantsDepfile {
		c.depfile = cmp.Or(c.depfile, natural+".d")
	}
	return nil
}
