package asm

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
)

// reference runs one of the SPIRV-Tools as a filter.
func reference(t *testing.T, input []byte, tool string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not installed", tool)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tool, append(args, "-", "-o", "-")...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", tool, err, &stderr)
	}
	return output
}

func TestSameAsSpirvDis(t *testing.T) {
	for name, module := range modules(t) {
		for flag, options := range map[string]Options{"--no-color": {}, "--raw-id": {RawIDs: true}, "--no-indent": {NoIndent: true}} {
			want := reference(t, module, "spirv-dis", flag)
			if d := diff.Diff("spirv-dis", want, "got", []byte(disassemble(t, module, options))); d != nil {
				t.Errorf("%s %s: %s", name, flag, d)
			}
		}
	}
}

func TestSameAsSpirvAs(t *testing.T) {
	text := string(read(t, "testdata/forms.spvasm")) + `
		OpDecorate %a FPMaxErrorDecorationINTEL 2.5
		OpUnknown(65000, 3) 100 4294967295
		OpEntryPoint Vertex %main !0x00009bc2 %id
		OpDecorate %main LinkageAttributes !0x004a5b1b !0x00000001`
	want := reference(t, []byte(text), "spirv-as", "--preserve-numeric-ids")
	if got := assemble(t, text); !bytes.Equal(body(got), body(want)) {
		t.Errorf("%s", diff.Diff("spirv-as", []byte(disassemble(t, want, bare)), "got", []byte(disassemble(t, got, bare))))
	}
}
