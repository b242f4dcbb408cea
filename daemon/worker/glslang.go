package worker

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// glslang does what the program glslang does with libglslang.
//
// The library's C interface preprocesses to text and parses that, which takes
// longer and loses the names of files. So only the objects come from there, and
// the work is done by the C++ methods that the program itself calls.
type glslang struct {
	*library
	includes
	includer *[1]*[5]uintptr // A TShader::Includer, which holds only its table of virtual methods.
	absent   string          // The "name" that was just not found, which glslang then tries as <name>.
}

// Methods of glslang::TShader.
const (
	tshaderParse       = "_ZN7glslang7TShader5parseEPK16TBuiltInResourcei8EProfilebb11EShMessagesRNS0_8IncluderE"
	tshaderSetStrings  = "_ZN7glslang7TShader29setStringsWithLengthsAndNamesEPKPKcPKiS4_i"
	tshaderSetEntry    = "_ZN7glslang7TShader13setEntryPointEPKc"
	tshaderSetSource   = "_ZN7glslang7TShader19setSourceEntryPointEPKc"
	tshaderMapBindings = "_ZN7glslang7TShader18setAutoMapBindingsEb"
	tshaderMapLocation = "_ZN7glslang7TShader19setAutoMapLocationsEb"
	tshaderInvertY     = "_ZN7glslang7TShader10setInvertYEb"
	tshaderNanClamp    = "_ZN7glslang7TShader17setNanMinMaxClampEb"
	tshaderNoFormat    = "_ZN7glslang7TShader18setNoStorageFormatEb"
	// Its name shows that the library's std::string is libstdc++'s, whose layout includeResult has.
	tshaderAddProcesses = "_ZN7glslang7TShader12addProcessesERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS7_EE"
)

var glslangSwitches = map[string]string{
	"--amb": tshaderMapBindings, "--auto-map-binding": tshaderMapBindings, "--auto-map-bindings": tshaderMapBindings,
	"--aml": tshaderMapLocation, "--auto-map-locations": tshaderMapLocation, "--iy": tshaderInvertY, "--invert-y": tshaderInvertY,
	"--nan-clamp": tshaderNanClamp, "--nsf": tshaderNoFormat, "--no-storage-format": tshaderNoFormat,
}

// Values of EShMessages.
const (
	suppressWarnings = 1 << 1
	spvRules         = 1 << 3
	vulkanRules      = 1 << 4
	readHLSL         = 1 << 6
	keepUncalled     = 1 << 8
)

// glslangInput is a glslang_input_t.
type glslangInput struct {
	language, stage, client, clientVersion, target, targetVersion int32
	code                                                          uintptr
	dialectVersion                                                int32
	_                                                             [4]int32
	_                                                             [5]uintptr
}

// includeResult is a TShader::Includer::IncludeResult.
type includeResult struct {
	name, nameLength uintptr // A std::string,
	_                [2]uintptr
	text, length     uintptr
	_                uintptr
}

// glslangSettings are a command's options, as the library takes them.
type glslangSettings struct {
	input              glslangInput
	messages           uintptr
	switches           []string
	entry, sourceEntry string
	strip              bool
}

func newGlslang(l *library) (compiler, error) {
	if l.find(tshaderAddProcesses) == 0 || int32(l.call("glslang_initialize_process")) == 0 {
		return nil, errors.New("this libglslang is built in another way")
	}
	g := &glslang{library: l}
	g.includer = &[1]*[5]uintptr{{
		purego.NewCallback(func(_, name, _, depth uintptr) uintptr { return g.include(goString(name), true, int(depth)) }),
		purego.NewCallback(func(_, name, _, depth uintptr) uintptr { return g.include(goString(name), false, int(depth)) }),
		purego.NewCallback(func(_, _ uintptr) uintptr { return 0 }),
	}}
	return g.compile, nil
}

func readGlslangOptions(c *compile.Command) (*glslangSettings, error) {
	const glsl, hlsl, vulkan, openGL, spirv = 1, 2, 1, 2, 1
	s := &glslangSettings{messages: spvRules}
	in := &s.input
	*in = glslangInput{language: glsl, stage: int32(slices.Index(compile.Stages, c.SourceStage())), target: spirv, dialectVersion: 100}
	if c.HLSL {
		in.language, s.messages = hlsl, s.messages|readHLSL
	}
	for _, option := range c.Options {
		switch name, value := option[0], option[len(option)-1]; {
		case name == "-V", name == "-V100", name == "--client" && value == "vulkan100":
			in.client, in.clientVersion = vulkan, cmp.Or(in.clientVersion, int32(vulkanVersion("")))
		case name == "--target-env" && strings.HasPrefix(value, "vulkan"):
			in.client, in.clientVersion = vulkan, int32(vulkanVersion(value))
		case name == "-G", name == "-G100", value == "opengl100" && name == "--client", value == "opengl" && name == "--target-env":
			in.client, in.clientVersion = openGL, openGLVersion
		case name == "--target-env" && strings.HasPrefix(value, "spirv"):
			in.targetVersion = int32(spirvVersion(value))
		case name == "-e", name == "--entry-point":
			s.entry = value
		case name == "--sep", name == "--source-entrypoint":
			s.sourceEntry = value
		case name == "-g0":
			s.strip = true
		case name == "-w", name == "--suppress-warnings":
			s.messages |= suppressWarnings
		case name == "--ku", name == "--keep-uncalled":
			s.messages |= keepUncalled
		case glslangSwitches[name] != "":
			s.switches = append(s.switches, glslangSwitches[name])
		case name != "-l":
			return nil, unsupported(option)
		}
	}
	highest := "1.0"
	if in.client == vulkan {
		s.messages |= vulkanRules
		highest = []string{"1.0", "1.3", "1.5", "1.6"}[min(in.clientVersion>>12&0x3ff, 3)]
	}
	in.targetVersion = cmp.Or(in.targetVersion, int32(spirvVersion(highest)))
	return s, nil
}

func (g *glslang) compile(u *compile.Unit) (answer *compile.Answer, err error) {
	defer func() { err = errors.Join(err, g.finish()) }()
	s, err := readGlslangOptions(u.Command)
	if err != nil {
		return nil, err
	}
	source := bytes.TrimPrefix(u.Texts[u.Files[0].Text], []byte("\ufeff"))
	preamble, plain := preambleOf(u.Command.Macros)
	// For this extension, the program adds a header of its own.
	if !plain || len(source) == 0 || bytes.IndexByte(source, 0) >= 0 || bytes.Contains(source, []byte("GL_EXT_shader_realtime_clock")) {
		return unsure, nil
	}

	s.input.code = g.text(string(source))
	shader := g.call("glslang_shader_create", lend(g.library, &s.input))
	if shader == 0 {
		return unsure, nil
	}
	defer g.call("glslang_shader_delete", shader)
	this := *at[uintptr](shader) // A glslang_shader_t begins with its TShader.
	g.call(tshaderSetStrings, this, lend(g.library, &s.input.code), 0, lend(g.library, new(g.text(u.Command.Source))), 1)
	g.call("glslang_shader_set_preamble", shader, g.text(preamble))
	if s.entry != "" {
		g.call(tshaderSetEntry, this, g.text(s.entry))
	}
	if s.sourceEntry != "" {
		g.call(tshaderSetSource, this, g.text(s.sourceEntry))
	}
	for _, setter := range s.switches {
		g.call(setter, this, 1)
	}

	g.includes, g.absent = newIncludes(u), ""
	const defaultVersion, noProfile = 100, 1
	parsed := byte(g.call(tshaderParse, this, g.call("glslang_default_resource"), defaultVersion, noProfile, 0, 0, s.messages, lend(g.library, g.includer))) != 0
	messages := goString(g.call("glslang_shader_get_info_log", shader)) + goString(g.call("glslang_shader_get_info_debug_log", shader))
	if g.unscanned {
		return unsure, nil
	} else if !parsed {
		return conclude(nil, messages, nil), nil
	}
	module, more := g.link(shader, s)
	return conclude(module, messages+more, g.routes), nil
}

// link returns the module of a parsed shader, or nil, and any messages.
func (g *glslang) link(shader uintptr, s *glslangSettings) (module []byte, messages string) {
	program := g.call("glslang_program_create")
	defer g.call("glslang_program_delete", program)
	g.call("glslang_program_add_shader", program, shader)
	if int32(g.call("glslang_program_link", program, s.messages)) != 0 && int32(g.call("glslang_program_map_io", program)) != 0 {
		options := &[64]bool{1: s.strip} // A glslang_spv_options_t, with room for what later releases add.
		g.call("glslang_program_SPIRV_generate_with_options", program, uintptr(s.input.stage), lend(g.library, options))
		module = goBytes(g.call("glslang_program_SPIRV_get_ptr", program), 4*g.call("glslang_program_SPIRV_get_size", program))
	}
	for _, log := range []string{"get_info_log", "get_info_debug_log", "SPIRV_get_messages"} {
		messages += goString(g.call("glslang_program_"+log, program))
	}
	return module, messages
}

func preambleOf(macros []compile.Macro) (preamble string, plain bool) {
	for _, macro := range macros {
		if strings.ContainsAny(macro.Text, "\r\n") {
			return "", false
		}
		preamble += map[byte]string{
			'D': "#define " + strings.Replace(macro.Text, "=", " ", 1), 'U': "#undef " + macro.Text, 'P': macro.Text,
		}[macro.Kind] + "\n"
	}
	return preamble, true
}

func (g *glslang) include(name string, angled bool, depth int) uintptr {
	if angled && name == g.absent {
		return 0
	}
	place := g.enter(name, angled, depth)
	if g.absent = ""; place == nil {
		g.absent = name
		return 0
	}
	text := g.unit.Texts[place.File.Text]
	return lend(g.library, &includeResult{name: g.text(place.Path), nameLength: uintptr(len(place.Path)), text: g.bytes(text), length: uintptr(len(text))})
}
