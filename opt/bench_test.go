package opt_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/internal/ir"
)

var benchFolder = flag.String("shaders", filepath.Join("..", "docs", "samples"), "the folder of modules that benchmarks run on")

// benchModules reads the modules below -shaders, and sets their size as that of one operation.
func benchModules(b *testing.B) (modules [][]byte) {
	size := 0
	err := filepath.WalkDir(*benchFolder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".spv" {
			return err
		}
		module, err := os.ReadFile(path)
		modules, size = append(modules, module), size+len(module)
		return err
	})
	if err != nil || size == 0 {
		b.Fatalf("no modules in %s: %v", *benchFolder, err)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	return modules
}

func BenchmarkDecode(b *testing.B) {
	modules := benchModules(b)
	var m ir.Module
	for b.Loop() {
		for _, module := range modules {
			if err := m.Decode(module); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	var decoded []*ir.Module
	for _, module := range benchModules(b) {
		m := new(ir.Module)
		if err := m.Decode(module); err != nil {
			b.Fatal(err)
		}
		decoded = append(decoded, m)
	}
	for b.Loop() {
		for _, m := range decoded {
			if _, err := m.Encode(ir.DefaultIDLimit); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkOptimize(b *testing.B) {
	for _, flag := range []string{"-O", "-Os"} {
		b.Run(flag, func(b *testing.B) { benchOptimize(b, flag, benchModules(b)...) })
	}
}

func benchOptimize(b *testing.B, flag string, modules ...[]byte) {
	config, err := opt.ParseFlags(flag)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for _, module := range modules {
			result, err := opt.Optimize(b.Context(), module, config)
			if err != nil {
				b.Fatal(err)
			}
			result.Release()
		}
	}
}
