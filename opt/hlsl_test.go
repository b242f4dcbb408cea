package opt_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// TestLegalizeHLSL compiles each shader in testdata/hlsl without legalization, with and without
// debug information. Vulkan must refuse the result, and take it after --legalize-hlsl.
func TestLegalizeHLSL(t *testing.T) {
	testmod.NeedTool(t, "glslang")
	testmod.NeedTool(t, "spirv-val")
	paths, err := filepath.Glob(filepath.Join("testdata", "hlsl", "*.hlsl"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no shaders: %v", err)
	}
	config, err := opt.ParseFlags("--legalize-hlsl", "--validate-after-all")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		for _, flags := range [][]string{{"-Od"}, {"-Od", "-gVS"}} {
			t.Run(filepath.Base(path)+strings.Join(flags, ""), func(t *testing.T) {
				t.Parallel()
				raw := compileHLSL(t, path, flags)
				if testmod.Validate(raw) == nil {
					t.Fatal("the shader needs no legalization")
				}
				result, err := opt.Optimize(t.Context(), raw, config)
				if err != nil {
					t.Fatal(err)
				}
				if err := testmod.Validate(result.Module); err != nil || len(result.Warnings) > 0 {
					t.Errorf("got error %v and warnings %q", err, result.Warnings)
				}
				checkResourcesAreUsed(t, path, result.Module)
			})
		}
	}
}

func compileHLSL(t *testing.T, path string, flags []string) []byte {
	stage := filepath.Ext(strings.TrimSuffix(path, ".hlsl"))[1:]
	output := filepath.Join(t.TempDir(), "raw.spv")
	arguments := slices.Concat([]string{"-D", "-V", "-e", "main", "-S", stage, path, "-o", output}, flags)
	if log, err := exec.CommandContext(t.Context(), "glslang", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("glslang: %v: %s", err, log)
	}
	module, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// checkResourcesAreUsed relies on each shader using all that it declares. Losing
// track of a handle would give a valid module too, with a resource missing.
func checkResourcesAreUsed(t *testing.T, path string, module []byte) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text, err := asm.Disassemble(module, asm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`register\([tsub](\d+)\)`).FindAllSubmatch(source, -1) {
		if !strings.Contains(string(text), " Binding "+string(match[1])+"\n") {
			t.Errorf("nothing uses %s", match[0])
		}
	}
}

func TestLegalizeWarnsOfResourceStruct(t *testing.T) {
	archive, err := txtar.ParseFile(filepath.Join("internal", "pass", "testdata", "legalize", "resource-struct.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	raw, err := asm.Assemble(archive.Files[0].Data)
	if err != nil {
		t.Fatal(err)
	}
	config, err := opt.ParseFlags("--legalize-hlsl")
	if err != nil {
		t.Fatal(err)
	}
	result, err := opt.Optimize(t.Context(), raw, config)
	if err != nil {
		t.Fatal(err)
	}
	if want := `"materials": add --descriptor-composite-scalar-replacement`; len(result.Warnings) != 1 || !strings.HasSuffix(result.Warnings[0], want) {
		t.Errorf("got warnings %q, want one that ends in %q", result.Warnings, want)
	}
}
