package opt_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
)

func reflectionFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/reflect/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func moduleToReflect(t testing.TB, text string) []byte {
	t.Helper()
	module, err := asm.Assemble([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func reflectText(t *testing.T, text string) *opt.Interface {
	t.Helper()
	in, err := opt.Reflect(moduleToReflect(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestReflect(t *testing.T) {
	for _, name := range []string{"resources", "stages"} {
		got := reflectText(t, reflectionFile(t, name+".spvasm")).String()
		if d := diff.Diff(name+".txt", []byte(reflectionFile(t, name+".txt")), "got", []byte(got)); d != nil {
			t.Errorf("%s", d)
		}
	}
}

func TestReflectIgnoresIDsAndOrder(t *testing.T) {
	text := reflectionFile(t, "resources.spvasm")
	lines := strings.SplitAfter(text, "\n")
	isVariable := func(line string) bool { return strings.Contains(line, "OpVariable") }
	var variables []string
	for _, line := range slices.Backward(lines) {
		if isVariable(line) {
			variables = append(variables, line)
		}
	}
	rest := strings.Join(slices.DeleteFunc(lines, isVariable), "")
	shuffled := strings.Replace(strings.ReplaceAll(rest, "%main =", strings.Join(variables, "")+"%main ="), "\n", "\n%700 = OpString \"\"\n", 1)
	if a, b := reflectText(t, text), reflectText(t, shuffled); !reflect.DeepEqual(a, b) {
		t.Errorf("%s", diff.Diff("before", []byte(a.String()), "after", []byte(b.String())))
	}
}

func TestInterfaceChanges(t *testing.T) {
	for _, c := range []struct {
		file  string
		edits []string // Old and new text, in turns.
		want  []string
	}{
		{"resources", []string{`"frame"`, `"view_data"`, `"range"`, `"radius"`}, nil},
		{"resources", []string{"BuiltIn FragCoord", "BuiltIn BaryCoordKHR"}, nil},
		{"resources", []string{"OpAccessChain %_ptr_Uniform_float %frame", "OpAccessChain %_ptr_Uniform_float %grids"}, nil},
		{"resources", []string{"%nearest Binding 2", "%nearest Binding 9"},
			[]string{"removed set 1 binding 2 (nearest)", "added set 1 binding 9 (nearest): sampler"}},
		{"resources", []string{"%Light = OpTypeStruct %v3float %float", "%Light = OpTypeStruct %float %float"},
			[]string{"set 0 binding 0 (frame): offset 80 (light): offset 0 (position): was vec3; is float"}},
		{"resources", []string{"%Node 1 Offset 8", "%Node 1 Offset 12"}, []string{
			"reference 0 (Node): was struct, 12 bytes; is struct, 16 bytes",
			"reference 0 (Node): removed offset 8 (weight)", "reference 0 (Node): added offset 12 (weight): f16vec2"}},
		{"resources", []string{`"position"`, `"range"`, `"range"`, `"position"`}, []string{
			"set 0 binding 0 (frame): offset 80 (light): position moved from offset 0 to offset 12",
			"set 0 binding 0 (frame): offset 80 (light): range moved from offset 12 to offset 0"}},
		{"resources", []string{"%uv Component 2", "%uv Component 0"}, []string{
			"Fragment entry point main: removed input location 0 component 2 (uv)", "Fragment entry point main: added input location 0 (uv): vec2"}},
		{"resources", []string{"OpSpecConstantTrue", "OpSpecConstantFalse"}, []string{"spec constant 1 (fog): was bool = true; is bool = false"}},
		{"stages", []string{"LocalSize 8 4 1", "LocalSize 8 8 1"}, []string{"GLCompute entry point fixed: workgroup size: was 8 x 4 x 1; is 8 x 8 x 1"}},
		{"stages", []string{`"mesh"`, `"main"`}, []string{"removed MeshEXT entry point mesh", "added MeshEXT entry point main"}},
		{"stages", []string{"OpUnknown(65000, 2) %alias", "OpUnknown(65000, 3) %alias %tint"},
			[]string{"unbound location 4: was uniform, vec4; is uniform, vec4, MeshEXT"}},
	} {
		text := reflectionFile(t, c.file+".spvasm")
		edited := strings.NewReplacer(c.edits...).Replace(text)
		if edited == text {
			t.Errorf("%q edits nothing", c.edits)
		}
		if got := reflectText(t, text).Changes(reflectText(t, edited)); !slices.Equal(got, c.want) {
			t.Errorf("%q:\n got %q\nwant %q", c.edits, got, c.want)
		}
	}
}

func TestInterfaceChangesAreCapped(t *testing.T) {
	var many opt.Interface
	for id := range uint32(40) {
		many.SpecConstants = append(many.SpecConstants, opt.SpecConstant{ID: id})
	}
	if got := many.Changes(&opt.Interface{}); len(got) != 33 || got[32] != "and 8 more" {
		t.Errorf("got %q", got)
	}
}

// computeWith returns a compute shader with some more declarations.
func computeWith(decorations, declarations string) string {
	return `OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
		OpExecutionMode %main LocalSize 1 1 1 ` + decorations + `
		%void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 1 ` + declarations + `
		%main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd`
}

func TestReflectEvaluatesSpecConstants(t *testing.T) {
	for operation, want := range map[string]int32{
		"IAdd %a %b": -5, "ISub %a %b": -9, "IMul %a %b": -14, "SNegate %a": 7, "Not %a": 6,
		"SDiv %a %b": -3, "SRem %a %b": -1, "SMod %a %b": 1, "UDiv %a %b": 0x7FFFFFFC, "UMod %a %b": 1, "SDiv %a %zero": 0,
		"ShiftRightArithmetic %a %b": -2, "ShiftLeftLogical %a %b": -28, "BitwiseXor %a %b": -5,
		"SLessThan %a %b": 1, "ULessThan %a %b": 0, "Select %zero %a %b": 2, "CompositeExtract %pair 1": -7,
	} {
		in := reflectText(t, computeWith("OpDecorate %a SpecId 5 OpDecorate %size BuiltIn WorkgroupSize", `
			%v = OpTypeVector %int 3 %a = OpSpecConstant %int -7 %b = OpConstant %int 2 %zero = OpConstantNull %int
			%pair = OpSpecConstantComposite %v %b %a %b
			%x = OpSpecConstantOp %int `+operation+` %size = OpSpecConstantComposite %v %x %b %b`))
		if got := in.EntryPoints[0].WorkgroupSize[0]; got.Value != uint64(uint32(want)) || !slices.Equal(got.SpecIDs, []uint32{5}) {
			t.Errorf("%s: got %+v, want %d", operation, got, want)
		}
	}
}

func TestReflectErrors(t *testing.T) {
	nested := func(levels int, members string) string {
		text := []string{"%s0 = OpTypeStruct %int"}
		for i := range levels {
			text = append(text, fmt.Sprintf("%%s%d = OpTypeStruct "+members, i+1, i))
		}
		return computeWith("", fmt.Sprintf("%s %%p = OpTypePointer Uniform %%s%d %%v = OpVariable %%p Uniform", strings.Join(text, " "), levels))
	}
	for want, text := range map[string]string{
		"structs nest deeper than the limit of 64":         nested(70, "%%s%d"),
		"the interface is larger than the limit of 16 MiB": nested(50, "%%s%d %%s%[2]d"),
		"OpVariable: the type of %5 is no pointer":         computeWith("", "%v = OpVariable %int Uniform"),
		"OpDecorate: too few operands":                     computeWith("OpUnknown(71, 3) %main 33", ""),
		"OpName: id 99 is out of range: the bound is 6":    computeWith(`OpName !99 ""`, ""),
		"cut short inside a function":                      strings.TrimSuffix(computeWith("", ""), "OpFunctionEnd"),
	} {
		if _, err := opt.Reflect(moduleToReflect(t, text)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzReflect(f *testing.F) {
	f.Add(moduleToReflect(f, reflectionFile(f, "resources.spvasm")))
	f.Add(moduleToReflect(f, reflectionFile(f, "stages.spvasm")))
	f.Fuzz(func(t *testing.T, module []byte) {
		in, err := opt.Reflect(module)
		if err != nil {
			return
		}
		if changes := in.Changes(in); len(changes) > 0 {
			t.Errorf("it differs from itself: %q", changes)
		}
		if strings.ContainsAny(in.String(), "\x1b\r") {
			t.Errorf("control codes in %q", in)
		}
	})
}
