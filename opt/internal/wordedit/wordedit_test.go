package wordedit_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/wordedit"
)

func stripped(data []byte) ([]byte, error) {
	m, err := wordedit.Load(data)
	if err != nil {
		return nil, err
	}
	m.StripNonSemantic()
	m.StripDebug()
	return m.Bytes(math.MaxUint32)
}

// Literals that could be taken for ids have the values of ids here.
const literals = `%50 = OpExtInstImport "OpenCL.std"
%60 = OpTypeInt 64 0
%70 = OpConstant %60 50
%80 = OpSpecConstantOp %60 CompositeExtract %70 60
%90 = OpExtInst %60 %50 vloadn %70 %80 70
OpStore %80 %90 Aligned|MakePointerAvailable 80 %70
OpSwitch %90 %99 60 %99 70 %99
%99 = OpLabel
`

func TestOnlyIDsAreRenumbered(t *testing.T) {
	module, err := asm.Assemble([]byte(literals))
	if err == nil {
		module, err = stripped(module)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := asm.Disassemble(module, asm.Options{RawIDs: true, NoHeader: true, NoIndent: true})
	want := strings.NewReplacer("%50", "%1", "%60", "%2", "%70", "%3", "%80", "%4", "%90", "%5", "%99", "%6").Replace(literals)
	if err != nil || string(got) != want {
		t.Errorf("got %v:\n%s\nwant:\n%s", err, got, want)
	}
}

func samples(tb testing.TB) (modules [][]byte) {
	paths, _ := filepath.Glob("../../../docs/samples/*.spv")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		modules = append(modules, data)
	}
	if len(modules) == 0 {
		tb.Fatal("no samples")
	}
	return modules
}

// FuzzStrip checks that nothing panics, and that a stripped module can be read again.
// The cache relies on that: it takes a module that cannot be read as its own stripped form.
func FuzzStrip(f *testing.F) {
	for _, module := range samples(f) {
		f.Add(module)
	}
	if module, err := asm.Assemble([]byte(literals)); err == nil {
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		once, err := stripped(data)
		if err != nil {
			return
		}
		m, err := wordedit.Load(once)
		if err != nil {
			t.Fatal(err)
		}
		m.Canonicalize(math.MaxUint32)
		if out, err := m.Bytes(math.MaxUint32); err != nil || len(out) != len(once) || !bytes.Equal(out[:12], once[:12]) {
			t.Fatalf("canonical ids changed the size or the header: %v", err)
		}
	})
}

func BenchmarkStrip(b *testing.B) {
	module := samples(b)[0]
	b.SetBytes(int64(len(module)))
	for b.Loop() {
		if _, err := stripped(module); err != nil {
			b.Fatal(err)
		}
	}
}

func TestStrippingBeyondTheGrammar(t *testing.T) {
	const head = "OpMemoryModel Logical GLSL450\n%40 = OpString \"x\"\n%41 = OpString \"y\"\nOpName %50 \"t\"\n%50 = OpTypeInt 32 0\n"
	for name, c := range map[string]struct{ before, after, has string }{
		"capability":    {"OpCapability !65520\n", "", "%1 = OpTypeInt"},
		"built-in":      {"", "OpDecorate %50 BuiltIn !65520", "OpUnknown(71, 4) 1 11 65520"},
		"storage class": {"", "%60 = OpTypePointer !65520 %50", "OpUnknown(32, 4) 2 65520 1"},
		"opcode":        {"", "OpUnknown(65520, 3) 50 40", "%40 = OpString \"x\"\n%50 = OpTypeInt 32 0\nOpUnknown(65520, 3) 50 40"},
		"decoration":    {"", "OpDecorate %50 !65520 %50", "OpUnknown(71, 4) 50 65520 50"},
		"mask bit":      {"", "OpStore %50 %50 !0x40000000 %40", "%40 = OpString"},
		"set":           {"%30 = OpExtInstImport \"New.1\"\n", "%60 = OpExtInst %50 %30 7 %40", "OpUnknown(12, 6) 50 60 30 7 40"},
		"new operand":   {"", "OpUnknown(5380, 2) 40", "%40 = OpString"},
	} {
		module, err := asm.Assemble([]byte(c.before + head + c.after))
		if err == nil {
			module, err = stripped(module)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		text, err := asm.Disassemble(module, asm.Options{RawIDs: true, NoHeader: true, NoIndent: true})
		if got := string(text); err != nil || !strings.Contains(got, c.has) || strings.Contains(got, "OpName") || strings.Contains(got, `"y"`) {
			t.Errorf("%s: got %v:\n%s", name, err, got)
		}
	}
}
