package opt_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/ir"
)

// addSeeds gives the fuzzer the sample shaders and the inputs of the passes' tests.
func addSeeds(f *testing.F) {
	for _, pattern := range []string{"../docs/samples/*.spv", "internal/pass/testdata/*/*.txtar"} {
		paths, err := filepath.Glob(pattern)
		if err != nil || len(paths) == 0 {
			f.Fatalf("no seeds in %s: %v", pattern, err)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err == nil && filepath.Ext(path) == ".txtar" {
				data, err = asm.Assemble(txtar.Parse(data).Files[0].Data)
			}
			if err != nil {
				f.Fatal(err)
			}
			f.Add(data, uint16(0), int8(0))
		}
	}
}

// nudged adds to one word of data. The fuzzer's own edits seldom leave a module whole; this one mostly changes an id.
func nudged(data []byte, word uint16, by int8) []byte {
	if len(data) < 4 {
		return data
	}
	data = slices.Clone(data)
	at := data[4*(int(word)%(len(data)/4)):]
	binary.LittleEndian.PutUint32(at, binary.LittleEndian.Uint32(at)+uint32(by))
	return data
}

// FuzzDecode checks that decoding and verifying never panic, and that what they accept survives encoding.
func FuzzDecode(f *testing.F) {
	addSeeds(f)
	var m ir.Module
	f.Fuzz(func(t *testing.T, data []byte, word uint16, by int8) {
		if m.Decode(nudged(data, word, by)) != nil || m.Verify() != nil {
			return
		}
		encoded, err := m.Encode(ir.DefaultIDLimit)
		if err != nil {
			return
		}
		if err = m.Decode(encoded.Bytes()); err == nil {
			err = m.Verify()
		}
		if err != nil {
			t.Fatalf("after encoding: %v", err)
		}
	})
}

// FuzzOptimize checks that no pass panics, which Optimize would report as a warning with
// a runtime error. Input that spirv-val would refuse may still fail the verifier afterwards.
func FuzzOptimize(f *testing.F) {
	addSeeds(f)
	var configs []*opt.Config
	for _, flags := range []string{"-O", "-Os --fast-math"} {
		config, err := opt.ParseFlags(strings.Fields(flags)...)
		if err != nil {
			f.Fatal(err)
		}
		configs = append(configs, config)
	}
	f.Fuzz(func(t *testing.T, data []byte, word uint16, by int8) {
		data = nudged(data, word, by)
		for _, config := range configs {
			result, err := opt.Optimize(t.Context(), data, config)
			if err != nil {
				return
			}
			if warnings := strings.Join(result.Warnings, "\n"); strings.Contains(warnings, "runtime error") {
				t.Fatalf("%v: %s", config, warnings)
			}
		}
	})
}
