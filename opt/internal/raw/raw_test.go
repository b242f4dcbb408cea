package raw_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/raw"
)

func stripped(data []byte) ([]byte, error) {
	m, err := raw.Load(data)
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
		m, err := raw.Load(once)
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
