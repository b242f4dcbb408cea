package opt_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spvd/spvd/opt"
)

func sampleModules(t *testing.T) (modules [][]byte) {
	paths, err := filepath.Glob(filepath.Join("..", "docs", "samples", "*.spv"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, path := range paths {
		module, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		modules = append(modules, module)
	}
	return modules
}

func optimizeWith(ctx context.Context, module []byte, flags ...string) ([]byte, error) {
	config, err := opt.ParseFlags(flags...)
	if err != nil {
		return nil, err
	}
	result, err := opt.Optimize(ctx, module, config)
	if err != nil {
		return nil, err
	}
	return result.Module, nil
}

// Each goroutine takes the modules in another order, so workspaces come with different pasts.
func TestConcurrentRunsAgree(t *testing.T) {
	modules := sampleModules(t)
	want := make([][]byte, len(modules))
	for i, module := range modules {
		var err error
		if want[i], err = optimizeTwice(t.Context(), module, "-O"); err != nil {
			t.Fatal(err)
		}
	}
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for turn := range 20 {
				i := (worker + turn*(1+worker%3)) % len(modules)
				if got, err := optimizeWith(t.Context(), modules[i], "-O"); err != nil || !bytes.Equal(got, want[i]) {
					t.Errorf("sample %d gave other bytes: %v", i, err)
				}
			}
		})
	}
	group.Wait()
}

func TestOnlyAReleasedResultIsOverwritten(t *testing.T) {
	config, err := opt.ParseFlags("-Os")
	if err != nil {
		t.Fatal(err)
	}
	optimize := func(module []byte) *opt.Result {
		result, err := opt.Optimize(t.Context(), module, config)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	modules := sampleModules(t)
	var kept, want [][]byte
	for _, module := range modules {
		released := optimize(module)
		want = append(want, bytes.Clone(released.Module))
		released.Release()
		kept = append(kept, optimize(module).Module)
		released.Release() // A second time, when its memory has a new owner.
	}
	for i := range modules {
		if !bytes.Equal(kept[i], want[i]) {
			t.Errorf("the result for sample %d has changed", i)
		}
	}
}

func TestCancelledContextEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := optimizeWith(ctx, sampleModules(t)[0], "-O"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestByteOrderIsKept(t *testing.T) {
	swapped := func(module []byte) []byte {
		module = slices.Clone(module)
		for word := range slices.Chunk(module, 4) {
			slices.Reverse(word)
		}
		return module
	}
	for _, module := range sampleModules(t) {
		little, err1 := optimizeWith(t.Context(), module, "-O")
		big, err2 := optimizeWith(t.Context(), swapped(module), "-O")
		if err := errors.Join(err1, err2); err != nil || !bytes.Equal(big, swapped(little)) {
			t.Errorf("the two byte orders differ: %v", err)
		}
	}
}

func TestNoPrefixIsAModule(t *testing.T) {
	for _, module := range sampleModules(t) {
		if err := opt.Complete(module); err != nil {
			t.Fatal(err)
		}
		for n := 0; n < len(module); n += 4 {
			if _, err := optimizeWith(t.Context(), module[:n], "-O"); err == nil || opt.Complete(module[:n]) == nil {
				t.Fatalf("the first %d of %d bytes pass", n, len(module))
			}
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	module := sampleModules(t)[0]
	smallBound := slices.Clone(module)
	binary.LittleEndian.PutUint32(smallBound[12:], 9)
	for cause, input := range map[string][]byte{
		"empty":         {},
		"cut short":     module[:len(module)-4],
		"GLSL source":   []byte("#version 450\nvoid main() {}\n"),
		"assembly text": []byte("OpCapability Shader\n"),
		"wrong magic":   {0x7F, 'E', 'L', 'F', 0, 0, 0, 0},
		"out of range":  smallBound,
	} {
		if _, err := optimizeWith(t.Context(), input, "-O"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
