package asm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/spvd/spvd/opt/internal/spirv"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var bare = Options{RawIDs: true, NoHeader: true, NoIndent: true}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func assemble(t testing.TB, text string) []byte {
	t.Helper()
	module, err := Assemble([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%.2000s", err, text)
	}
	return module
}

func disassemble(t testing.TB, module []byte, options Options) string {
	t.Helper()
	text, err := Disassemble(module, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t testing.TB, module []byte) spirv.Binary {
	t.Helper()
	b, err := spirv.Parse(nil, module)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func body(module []byte) []byte { return module[4*spirv.HeaderWords:] }

// modules returns the sample shaders, and the module with every form of operand.
func modules(t testing.TB) map[string][]byte {
	t.Helper()
	all := map[string][]byte{"forms": assemble(t, string(read(t, "testdata/forms.spvasm")))}
	paths, _ := filepath.Glob("../../docs/samples/*.spv")
	for _, path := range paths {
		all[filepath.Base(path)] = read(t, path)
	}
	return all
}

func TestGolden(t *testing.T) {
	const golden = "testdata/forms.golden"
	got := disassemble(t, modules(t)["forms"], Options{})
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if d := diff.Diff(golden, read(t, golden), "got", []byte(got)); d != nil {
		t.Errorf("%s", d)
	}
}

func TestRoundTrip(t *testing.T) {
	for name, module := range modules(t) {
		again := assemble(t, disassemble(t, module, Options{RawIDs: true}))
		if !bytes.Equal(body(again), body(module)) || parse(t, again).Version() != parse(t, module).Version() {
			t.Errorf("%s changed", name)
		}
		if named := assemble(t, disassemble(t, module, Options{})); len(named) != len(module) {
			t.Errorf("%s came back with %d bytes, not %d", name, len(named), len(module))
		}
		swapped := spirv.Binary{Words: parse(t, module).Words, BigEndian: true}.Bytes()
		if disassemble(t, swapped, Options{}) != disassemble(t, module, Options{}) {
			t.Errorf("%s reads differently in big-endian order", name)
		}
	}
}

// Each of these is already as Disassemble would write it.
func TestUnusualText(t *testing.T) {
	for name, text := range map[string]string{
		"unknown opcode":      "%9 = OpTypeStruct\nOpUnknown(65000, 3) 9 4294967295\n",
		"unknown enumerant":   "OpUnknown(17, 2) 999999\n",
		"unknown set":         "%1 = OpExtInstImport \"Vendor.set\"\nOpUnknown(12, 6) 2 3 1 5 0\n",
		"newer non-semantic":  "%1 = OpExtInstImport \"NonSemantic.Shader.DebugInfo.999\"\n%2 = OpExtInst %3 %1 DebugNoLine %1\n%4 = OpExtInst %3 %1 99 %2\n",
		"printf":              "%1 = OpExtInstImport \"NonSemantic.DebugPrintf\"\n%2 = OpExtInst %3 %1 1 %1\n",
		"float operand":       "OpDecorate %1 FPMaxErrorDecorationINTEL 2.5\n",
		"escape code":         "OpDecorate %1 LinkageAttributes !0x004a5b1b !0x00000001 ; \"\\x1b[J\"\n",
		"C1 control code":     "OpEntryPoint Vertex %1 !0x00009bc2 %2 ; \"\\u009b\"\n",
		"lone return":         "OpName %1 !0x00620d61 ; \"a\\rb\"\n",
		"not UTF-8":           "OpName %1 !0x0000009b ; \"\\x9b\"\n",
		"dirty padding":       "OpName %1 !0x62000061 ; \"a\"\n",
		"CRLF in a string":    "%1 = OpString \"a\r\nb\"\n",
		"dirty high bits":     "%1 = OpTypeInt 8 0\n%2 = OpConstant %1 !0x00000100\n",
		"very wide constant":  "%1 = OpTypeInt 96 0\n%2 = OpConstant %1 !0x00000001 !0x00000002 !0x00000003\n",
		"constant of no type": "%2 = OpConstant %1 !0x00000001\n",
	} {
		if got := disassemble(t, assemble(t, text), bare); got != text {
			t.Errorf("%s: got %q, want %q", name, got, text)
		}
	}
}

func TestWords(t *testing.T) {
	for text, want := range map[string][]uint32{
		"":                                       {},
		"!0x00090011 !1 OpNop":                   {0x90011, 1, 0x10000},
		"\xFF\xFE!\x007\x00":                     {7},
		"; comment\rOpNop":                       {0x10000},
		"OpNop !7 %a -1 1.0 \"a\"":               {0x10000, 7, 1, 0xFFFFFFFF, 0x3F800000, 'a'},
		"%3 = OpVariable !8 7":                   {0x4003B, 8, 3, 7},
		"%a=OpTypeStruct %1 %b %3 %0 %4194303;c": {0x7001E, 2, 1, 4, 3, 5, 6},
	} {
		if got := bodyWords(assemble(t, text)); !slices.Equal(got, want) {
			t.Errorf("%q: got %#x, want %#x", text, got, want)
		}
	}
}

func bodyWords(module []byte) []uint32 {
	words := make([]uint32, len(body(module))/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(body(module)[4*i:])
	}
	return words
}

func TestHeader(t *testing.T) {
	for text, want := range map[string][2]uint32{
		"%7 = OpTypeVoid":                           {spirv.Version16, 8},
		"; SPIR-V\n; Version: 1.3\n; Bound: 50\n":   {spirv.Version13, 1},
		"OpNop\n; Version: 1.3\n":                   {spirv.Version16, 1},
		"; Bound: 50\nOpUnknown(65000, 2) 49":       {spirv.Version16, 50},
		"\uFEFF; Version: 1.0\r\n%a = OpTypeVoid\r": {spirv.Version10, 2},
	} {
		if b := parse(t, assemble(t, text)); [2]uint32{b.Version(), b.Bound()} != want {
			t.Errorf("%q: version %#x and bound %d, want %#x", text, b.Version(), b.Bound(), want)
		}
	}
}

func TestSavedOnWindows(t *testing.T) {
	text := string(read(t, "testdata/forms.spvasm"))
	if !bytes.Equal(assemble(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), assemble(t, text)) {
		t.Error("a byte-order mark and CRLF changed the module")
	}
}

func TestAssembleErrors(t *testing.T) {
	for text, want := range map[string]string{
		"OpNop\n  OpNope":                  `2:3: unknown instruction "OpNope"`,
		"OpName %a \"é\" 5":                `1:15: expected an instruction, found "5"`,
		"%a =":                             "1:5: expected an instruction, found the end of the text",
		"\x1b[2J":                          `1:1: expected an instruction, found "\x1b[2J"`,
		"OpTypeVoid":                       "1:1: OpTypeVoid needs a result: write %name = OpTypeVoid",
		"%a = OpNop":                       "1:1: OpNop has no result",
		"a = OpTypeVoid":                   `1:1: expected an id, found "a"`,
		"OpBranch %a+":                     `1:10: "%a+" is no name for an id: use letters, digits and _`,
		"OpStore %a\nOpReturn":             "1:1: OpStore lacks an operand: expected an id",
		"%a = OpTypeVoid\n%a = OpTypeBool": `2:1: "%a" is defined twice`,
		"OpName %a \"b\\\"":                "1:11: string with no closing quote",
		"OpName %a \"\x00\"":               "1:11: string with a zero byte",
		"OpName %a b":                      `1:11: expected a string, found "b"`,
		"OpCapability Shade":               `1:14: unknown Capability "Shade"`,
		"OpSelectionMerge %a Flatten|Flat": `1:21: unknown SelectionControl "Flat"`,
		"OpLine %a -1 0":                   `1:11: "-1" is out of range for a 32-bit unsigned integer`,
		"%a = OpTypeFloat 32 %b = OpConstant %a x":                         `1:40: "x" is no 32-bit float`,
		"%b = OpConstant %a 1":                                             `1:20: the type of "1" must be an integer or float type of up to 64 bits, declared before it`,
		"%a = OpTypeFloat 32 %b = OpConstant %a inf":                       `1:40: "inf" is no 32-bit float`,
		"%a = OpTypeFloat 32 %b = OpConstant %a --1":                       `1:40: "--1" is no 32-bit float`,
		"%a = OpTypeFloat 32 %b = OpConstant %a 0x.p1":                     `1:40: "0x.p1" is no 32-bit float`,
		"%a = OpTypeFloat 32 %b = OpConstant %a 0x1p1-":                    `1:40: "0x1p1-" is no 32-bit float`,
		"%b = OpSpecConstantOp %a Return":                                  `1:26: "Return" is no operation on constants`,
		"%b = OpExtInst %a %s Sin":                                         `1:22: the id before "Sin" is no result of an earlier OpExtInstImport`,
		"OpUnknown(1, 3) 1":                                                `1:14: the word count is 2, not "3"`,
		"OpUnknown 1":                                                      "1:1: expected OpUnknown(opcode, word count)",
		"#version 450":                                                     "1:1: GLSL source text, not SPIR-V assembly",
		"\x03\x02\x23\x07":                                                 "1:1: a binary module, not assembly text",
		"%a = OpTypeStruct" + strings.Repeat(" %b", 65534):                 "1:1: instruction of 65536 words: the limit is 65535",
		"%s = OpExtInstImport \"GLSL.std.450\"\n%b = OpExtInst %a %s Sine": `2:22: GLSL.std.450 has no instruction "Sine"`,
	} {
		_, err := Assemble([]byte(text))
		if e, ok := errors.AsType[*Error](err); !ok || e.Error() != want {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestDisassembleErrors(t *testing.T) {
	for text, want := range map[string]string{
		"!0x00010005":                   "OpName at word 5: too few operands",
		"OpNop !0x00020000 1":           "OpNop at word 6: too many operands",
		"OpBranch !9":                   "OpBranch at word 5: id 9 is out of range: the bound is 1",
		"%1 = OpLabel !0x000200F8 %1":   "OpLabel at word 7: its result is defined twice",
		"OpSourceExtension !0x61616161": "OpSourceExtension at word 5: string with no terminator",
		"!0x00030005":                   "cut short inside OpName at word 5",
	} {
		if _, err := Disassemble(assemble(t, text), Options{}); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNamesStayShortAndDistinct(t *testing.T) {
	text := `OpName %1 "2" OpName %3 "" OpName %4 "` + strings.Repeat("x", 9000) + `" %2 = OpTypeStruct %1 %3 %4 %5 = OpUndef %2`
	got := disassemble(t, assemble(t, text), Options{})
	if want := "OpTypeStruct %_2 %_ %" + strings.Repeat("x", maxNameLength) + "\n"; !strings.Contains(got, want) {
		t.Errorf("no %q in:\n%s", want, got)
	}
}
