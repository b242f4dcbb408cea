package worker

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// shaderc does what glslc does with libshaderc. The numbers are those of shaderc.h.
type shaderc struct {
	*library
	includes
	compiler         uintptr
	resolve, release uintptr // Callbacks.
}

// shadercKinds has two values of shaderc_shader_kind for a stage: forced, and as a default that a pragma overrides.
var shadercKinds = map[string][2]uintptr{
	"vert": {0, 7}, "frag": {1, 8}, "comp": {2, 9}, "geom": {3, 10}, "tesc": {4, 11}, "tese": {5, 12},
	"rgen": {14, 20}, "rahit": {15, 21}, "rchit": {16, 22}, "rmiss": {17, 23}, "rint": {18, 24}, "rcall": {19, 25},
	"task": {26, 28}, "mesh": {27, 29},
}

const (
	shadercInfer            = 6
	shadercCompilationError = 2
	shadercSet              = "shaderc_compile_options_set_"
)

// shadercSwitches has the setter for each of glslc's options without a value.
var shadercSwitches = map[string]string{
	"-g": "generate_debug_info", "-w": "suppress_warnings", "-Werror": "warnings_as_errors",
	"-fauto-bind-uniforms": "auto_bind_uniforms", "-fauto-map-locations": "auto_map_locations",
	"-fauto-combined-image-sampler": "auto_combined_image_sampler", "-fhlsl-16bit-types": "hlsl_16bit_types",
	"-fhlsl_functionality1": "hlsl_functionality1", "-fhlsl-functionality1": "hlsl_functionality1",
	"-fhlsl-iomap": "hlsl_io_mapping", "-fhlsl-offsets": "hlsl_offsets", "-finvert-y": "invert_y",
	"-fnan-clamp": "nan_clamp", "-fpreserve-bindings": "preserve_bindings",
}

// shadercBases has the shaderc_uniform_kind of each option that sets a base for bindings.
var shadercBases = map[string]uintptr{
	"-fimage-binding-base": 0, "-fsampler-binding-base": 1, "-ftexture-binding-base": 2, "-fubo-binding-base": 3,
	"-fcbuffer-binding-base": 3, "-fssbo-binding-base": 4, "-fuav-binding-base": 5,
}

func newShaderc(l *library) (compiler, error) {
	s := &shaderc{library: l, compiler: l.call("shaderc_compiler_initialize")}
	if s.compiler == 0 {
		return nil, errors.New("libshaderc does not start")
	}
	s.resolve, s.release = purego.NewCallback(s.include), purego.NewCallback(func(_, _ uintptr) uintptr { return 0 })
	return s.compile, nil
}

func (s *shaderc) compile(u *compile.Unit) (answer *compile.Answer, err error) {
	defer func() { err = errors.Join(err, s.finish()) }()
	c := u.Command
	options := s.call("shaderc_compile_options_initialize")
	defer s.call("shaderc_compile_options_release", options)
	entry := "main"
	for _, option := range c.Options {
		if name, isEntry := strings.CutPrefix(option[0], "-fentry-point="); isEntry {
			entry = name
		} else if !s.set(options, option) {
			return nil, unsupported(option)
		}
	}
	if c.HLSL {
		s.call(shadercSet+"source_language", options, 1)
	}
	for _, macro := range c.Macros {
		name, value, _ := strings.Cut(macro.Text, "=")
		s.call("shaderc_compile_options_add_macro_definition", options, s.text(name), uintptr(len(name)), s.text(value), uintptr(len(value)))
	}
	kind := uintptr(shadercInfer)
	if c.Stage != "" {
		kind = shadercKinds[c.Stage][0]
	} else if kinds, named := shadercKinds[strings.TrimPrefix(path.Ext(c.Source), ".")]; named {
		kind = kinds[1]
	}
	s.includes = newIncludes(u)
	s.call(shadercSet+"include_callbacks", options, s.resolve, s.release, 0)

	source := u.Texts[u.Files[0].Text]
	result := s.call("shaderc_compile_into_spv", s.compiler, s.bytes(source), uintptr(len(source)), kind, s.text(c.Source), s.text(entry), options)
	if result == 0 {
		return unsure, nil
	}
	defer s.call("shaderc_result_release", result)
	var module []byte
	status := int32(s.call("shaderc_result_get_compilation_status", result))
	if s.unscanned || status != 0 && status != shadercCompilationError {
		return unsure, nil
	} else if status == 0 {
		module = goBytes(s.call("shaderc_result_get_bytes", result), s.call("shaderc_result_get_length", result))
	}
	return conclude(module, goString(s.call("shaderc_result_get_error_message", result)), s.routes), nil
}

// set carries out one option, if it knows how. Wrong values need no care: the real program refuses them in the proof.
func (s *shaderc) set(options uintptr, option []string) bool {
	name, value, _ := strings.Cut(option[0], "=")
	uniform, isBase := shadercBases[name]
	var stage []uintptr
	values, forStage := option[1:], ""
	if len(values) > 1 && compile.GlslcStage(values[0]) != "" {
		stage, values, forStage = []uintptr{shadercKinds[compile.GlslcStage(values[0])][0]}, values[1:], "_for_stage"
	}
	set := func(setter string, args ...uintptr) {
		s.call(shadercSet+setter+forStage, append(append([]uintptr{options}, stage...), args...)...)
	}
	switch {
	case name == compile.Late:
	case shadercSwitches[name] != "":
		set(shadercSwitches[name], 1)
	case name == "--target-env" && strings.HasPrefix(value, "vulkan"):
		set("target_env", 0, vulkanVersion(value))
	case name == "--target-env" && (value == "opengl" || value == "opengl4.5"):
		set("target_env", 1, openGLVersion)
	case name == "--target-spv":
		set("target_spirv", spirvVersion(value))
	case name == "-std":
		version, profile := new(int32), new(int32)
		s.call("shaderc_parse_version_profile", s.text(value), lend(s.library, version), lend(s.library, profile))
		set("forced_version_profile", uintptr(*version), uintptr(*profile))
	case name == "-fmax-id-bound" && isDecimal(value):
		set("max_id_bound", decimal(value))
	case isBase && isDecimal(values[0]):
		set("binding_base", uniform, decimal(values[0]))
	case name == "-fresource-set-binding":
		for ; len(values) >= 3; values = values[3:] {
			set("hlsl_register_set_and_binding", s.text(values[0]), s.text(values[1]), s.text(values[2]))
		}
	default:
		return false
	}
	return true
}

// include is a shaderc_include_resolve_fn. In its result, an empty name means that the text is an error.
func (s *shaderc) include(_, name, angled, _, depth uintptr) uintptr {
	path, text := "", []byte("Cannot find or open include file.")
	if place := s.enter(goString(name), int32(angled) != 0, int(depth)); place != nil {
		path, text = place.Path, s.unit.Texts[place.File.Text]
	}
	return lend(s.library, &[5]uintptr{s.text(path), uintptr(len(path)), s.bytes(text), uintptr(len(text))})
}

const openGLVersion = 450

// vulkanVersion and spirvVersion encode a name such as "vulkan1.2" or "spv1.5" as both libraries do.
func vulkanVersion(name string) uintptr { return 1<<22 | minorVersion(name)<<12 }
func spirvVersion(name string) uintptr  { return 1<<16 | minorVersion(name)<<8 }

func minorVersion(name string) uintptr { return decimal(strings.TrimPrefix(path.Ext(name), ".")) }

func decimal(text string) uintptr {
	n, _ := strconv.ParseUint(text, 10, 32)
	return uintptr(n)
}

// isDecimal refuses a number that a compiler might read in another base.
func isDecimal(text string) bool { return strconv.FormatUint(uint64(decimal(text)), 10) == text }
