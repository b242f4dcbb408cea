//go:build unix

package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
)

// Results wait in a buffer for the rest of their batch, unless they are too large for it.
func TestEachResultOfABatchReachesItsOwnFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, 70)
	var text strings.Builder
	text.WriteString("OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n")
	for range 40 {
		text.WriteString(`OpModuleProcessed "` + strings.Repeat("long ", 15_000) + "\"\n")
	}
	large, err := asm.Assemble([]byte(text.String()))
	s.must(err)
	s.must(os.WriteFile(s.module("in", 20), large, 0o666))
	s.must(os.WriteFile(s.module("in", 41), large[:1001], 0o666))
	s.want[20] = large

	for _, threads := range []string{"1", "3"} {
		out := "out" + threads
		if printed := s.fails("spvd", "opt", "-O", "-j", threads, "in", "-o", out); !strings.Contains(printed, "41.spv: cut short") || !strings.Contains(printed, " 1 failed") {
			t.Fatalf("want one failure:\n%s", printed)
		}
		for i, want := range s.want {
			if i != 41 && !bytes.Equal(s.read(s.module(out, i)), want) {
				t.Errorf("with -j %s, result %d is wrong", threads, i)
			}
		}
	}
}
