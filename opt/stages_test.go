package opt_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// stageBuild is a way to compile the shaders in testdata/stages. Each is for another
// version of SPIR-V, since the rules for interfaces, selects and copies differ between them.
type stageBuild struct {
	name, environment string
	flags             []string
}

var stageBuilds = []stageBuild{
	{"plain", "vulkan1.1", nil},
	{"lines", "vulkan1.2", []string{"-g"}},
	{"debug-info", "vulkan1.3", []string{"-gVS"}},
}

var needsVulkan12 = regexp.MustCompile(`GL_EXT_(ray_|mesh_shader|shared_memory_block)`)

// TestStages optimizes a shader for each stage and feature.
func TestStages(t *testing.T) {
	testmod.NeedTool(t, "glslang")
	testmod.NeedTool(t, "spirv-val")
	sources, err := filepath.Glob(stagePath("*"))
	if err != nil || len(sources) == 0 {
		t.Fatalf("no shaders: %v", err)
	}
	for _, source := range sources {
		name := filepath.Base(source)
		if strings.HasPrefix(name, "common.") || name == "library.comp" {
			continue
		}
		for _, build := range stageBuilds {
			t.Run(name+"/"+build.name, func(t *testing.T) {
				t.Parallel()
				checkShrinks(t, build.compile(t, name), testmod.Validate)
			})
		}
	}
}

// TestSeveralEntryPoints optimizes the stages of a pipeline as one module.
func TestSeveralEntryPoints(t *testing.T) {
	for _, tool := range []string{"glslang", "spirv-link", "spirv-val"} {
		testmod.NeedTool(t, tool)
	}
	pipelines := map[string][]string{
		"raster": {"skinning.vert", "patches.tesc", "patches.tese", "bindless.frag"},
		"rays":   {"paths.rgen", "cutout.rahit", "sky.rmiss", "material.rcall"},
	}
	for name, stages := range pipelines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arguments := []string{"--target-env", "vulkan1.2"}
			for _, stage := range stages {
				arguments = append(arguments, stageBuilds[1].compile(t, stage))
			}
			for _, module := range checkShrinks(t, produceModule(t, "spirv-link", arguments...), testmod.Validate) {
				reflected, err := opt.Reflect(module)
				if err != nil {
					t.Fatal(err)
				}
				if got := len(reflected.EntryPoints); got != len(stages) {
					t.Errorf("%d entry points are left of %d", got, len(stages))
				}
			}
		})
	}
}

// TestExportedFunctions optimizes a module that has no entry point. Vulkan takes
// none such, so it is held to the rules of SPIR-V alone.
func TestExportedFunctions(t *testing.T) {
	testmod.NeedTool(t, "glslang")
	testmod.NeedTool(t, "spirv-val")
	validate := func(module []byte) error {
		command := exec.Command("spirv-val", "-")
		command.Stdin, command.Stderr = bytes.NewReader(module), t.Output()
		return command.Run()
	}
	for _, module := range checkShrinks(t, stageBuilds[0].compile(t, "library.comp", "--no-link"), validate) {
		for _, name := range []string{"accumulate", "twice"} {
			if !bytes.Contains(module, []byte(name+"\x00")) { // As its OpName, it is followed by the parameters.
				t.Errorf("%s is no longer exported", name)
			}
		}
	}
}

func stagePath(name string) string { return filepath.Join("testdata", "stages", name) }

// compile returns the path of the module.
func (b stageBuild) compile(t *testing.T, name string, flags ...string) string {
	t.Helper()
	source, err := os.ReadFile(stagePath(name))
	if err != nil {
		t.Fatal(err)
	}
	if needsVulkan12.Match(source) {
		b.environment = max(b.environment, "vulkan1.2")
	}
	if filepath.Ext(name) == ".hlsl" {
		flags = append(flags, "-D", "-e", "main", "-Od")
	}
	return produceModule(t, "glslang", slices.Concat(b.flags, flags, []string{"--target-env", b.environment, stagePath(name)})...)
}

// produceModule runs a tool, and returns the path of what it wrote.
func produceModule(t *testing.T, tool string, arguments ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "module.spv")
	if output, err := exec.Command(tool, append(arguments, "-o", path)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	return path
}

// checkShrinks demands of -O and -Os a smaller, valid module and no warning, and returns their results.
// -O copies a function to each of its calls by design, so where that adds to the input, it is measured from there.
func checkShrinks(t *testing.T, path string, validate func([]byte) error) (results [][]byte) {
	t.Helper()
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	inlined := optimizeQuietly(t, optimizeQuietly(t, module, "--merge-return"), "--inline-entry-points-exhaustive")
	for flag, limit := range map[string]int{"-O": max(len(module), len(inlined)), "-Os": len(module)} {
		result := optimizeQuietly(t, module, flag)
		if len(result) >= limit {
			t.Errorf("%s gives %d bytes, want fewer than %d", flag, len(result), limit)
		}
		if err := validate(result); err != nil {
			t.Errorf("%s: %v\nthe verdict on the input: %v", flag, err, validate(module))
		}
		results = append(results, result)
	}
	return results
}

func optimizeQuietly(t *testing.T, module []byte, flag string) []byte {
	t.Helper()
	config, err := opt.ParseFlags(flag)
	if err != nil {
		t.Fatal(err)
	}
	result, err := opt.Optimize(t.Context(), module, config)
	if err != nil {
		t.Fatalf("%s: %v", flag, err)
	}
	if len(result.Warnings) > 0 {
		t.Errorf("%s warns: %q", flag, result.Warnings)
	}
	return result.Module
}
