// Package compile runs shader compilers through the cache.
//
// Everything here happens on the caller's side, which alone sees the sources: the
// command line is read, the compiler identified and the includes scanned. The
// result is a Unit, which says all that a compile depends on. A Cache answers it,
// or has the caller run the real program and hand in what that made.
//
// spvd-cc links this package, so it imports neither the optimizer nor the store.
package compile

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spvd/spvd/client/files"
)

// Tool names a compiler that has a model here.
type Tool string

// The compilers.
const (
	Glslc   Tool = "glslc"
	Glslang Tool = "glslang"
	Slangc  Tool = "slangc"
)

// model is what spvd knows of one compiler.
type model struct {
	// parse reads a command line into c, or says what it does not understand.
	parse func(c *Command, args *arguments) error
	// scratch returns the options to add so that the compiler writes these files.
	scratch func(c *Command, output, depfile string) []string
	// directives returns what a text may include or import.
	directives func(text []byte) ([]Link, error)
	// folderOf and join spell paths as the compiler does, in messages and depfiles.
	folderOf func(path string) string
	join     func(folder, name string) string
	// escape spells a path in a depfile.
	escape func(path string) string
	// signature is in the executable or libraries of the compiler proper, and in no wrapper.
	signature string
}

var models = map[Tool]*model{Glslc: &glslc, Glslang: &glslang, Slangc: &slangc}

// toolOf returns the compiler that a program's name stands for, or "".
func toolOf(program string) Tool {
	switch name := programName(program); {
	case strings.EqualFold(name, "glslangValidator"):
		return Glslang
	case models[Tool(name)] != nil:
		return Tool(name)
	}
	return ""
}

func programName(program string) string {
	name := filepath.Base(program)
	if strings.EqualFold(filepath.Ext(name), ".exe") {
		return strings.ToLower(name[:len(name)-len(".exe")])
	}
	return files.Fold(name)
}

// Knows tells whether program is a compiler that has a model here.
func Knows(program string) bool { return toolOf(program) != "" }

// Stages are the endings that name a stage, in the order of glslang's own numbers.
var Stages = []string{"vert", "tesc", "tese", "geom", "frag", "comp", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall", "task", "mesh"}

// endings returns the stage and the language that a file's name gives, such as
// "frag" and "hlsl" for x.frag.hlsl. Either may be empty.
func endings(name string) (stage, language string) {
	last := strings.TrimPrefix(path.Ext(name), ".")
	if last == "glsl" || last == "hlsl" {
		language = last
		last = strings.TrimPrefix(path.Ext(strings.TrimSuffix(name, "."+last)), ".")
	}
	if slices.Contains(Stages, last) {
		stage = last
	}
	return stage, language
}

// IsSource tells whether the compiler of command knows a file of this name as a
// shader of its own. Files ending in .glsl or .hlsl that name no stage are usually
// includes, and count only if the command gives a stage.
func IsSource(command []string, name string) bool {
	command = withoutLauncher(command)
	if len(command) == 0 {
		return false
	}
	stage, language := endings(name)
	switch toolOf(command[0]) {
	case Glslc:
		forced := slices.ContainsFunc(command, func(word string) bool { return strings.HasPrefix(word, "-fshader-stage=") })
		return stage != "" && language == "" || forced && language != ""
	case Glslang:
		return stage != "" || language != "" && slices.Contains(command, "-S")
	case Slangc:
		return path.Ext(name) == ".slang"
	}
	return false
}
