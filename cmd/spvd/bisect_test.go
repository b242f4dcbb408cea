//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
)

// buildWithFault builds spvd with testdata/fault.go among the folding rules.
func buildWithFault(t *testing.T, dir string) string {
	fold, err := filepath.Abs("../../opt/internal/fold")
	if err != nil {
		t.Fatal(err)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(fold, "fault.go"): "testdata/fault.go"}})
	program, overlayFile := filepath.Join(dir, "faulty-spvd"), filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, os.WriteFile(overlayFile, overlay, 0o666)); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlayFile, "-o", program, ".")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

// thousands returns a shader that adds 1000 to a number again and again, each time in two other steps.
func thousands(times int) []byte {
	var constants, code strings.Builder
	for b := 1; b <= times; b++ {
		fmt.Fprintf(&constants, "%%a%[1]d = OpConstant %%uint %[2]d\n%%b%[1]d = OpConstant %%uint %[1]d\n", b, 1000-b)
		fmt.Fprintf(&code, `%%x%[1]d = OpLoad %%uint %%total
			%%y%[1]d = OpIAdd %%uint %%x%[1]d %%a%[1]d
			%%z%[1]d = OpIAdd %%uint %%y%[1]d %%b%[1]d
			OpStore %%total %%z%[1]d
			`, b)
	}
	return []byte(`OpCapability Shader
		OpMemoryModel Logical GLSL450
		OpEntryPoint Vertex %main "main" %total
		OpDecorate %total Location 0
		OpDecorate %total Volatile
		%void = OpTypeVoid
		%action = OpTypeFunction %void
		%uint = OpTypeInt 32 0
		%pointer = OpTypePointer Output %uint
		%total = OpVariable %pointer Output
		` + constants.String() + `%main = OpFunction %void None %action
		%entry = OpLabel
		` + code.String() + "OpReturn\nOpFunctionEnd\n")
}

func TestBisectFindsAPlantedFault(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	module, err := asm.Assemble(thousands(400))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "in.spv"), module, 0o666)); err != nil {
		t.Fatal(err)
	}
	const addsTooMuch = `printf x >> runs; spvd dis "$0" | grep -q 'OpIAdd .* %uint_1001$'`
	bisect := exec.Command(buildWithFault(t, dir), "bisect", "-O", "in.spv", "--", "sh", "-c", addsTooMuch)
	bisect.Dir = dir
	output, err := bisect.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
	var number, rewrites int
	if _, err := fmt.Sscanf(string(output), "rewrite %d of %d", &number, &rewrites); err != nil || rewrites < 400 {
		t.Errorf("%d rewrites, want one for each sum: %v", rewrites, err)
	}
	for _, want := range []string{"rule: merge-constants\n", "%uint_217\n+", "To avoid it, add --skip-pass=merge-constants\n"} {
		if !strings.Contains(string(output), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	if runs, err := os.ReadFile(filepath.Join(dir, "runs")); err != nil || len(runs) > bits.Len(uint(rewrites))+3 {
		t.Errorf("%d tests for %d rewrites: %v", len(runs), rewrites, err)
	}
}
