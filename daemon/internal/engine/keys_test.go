package engine

import (
	"fmt"
	"testing"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/store"
)

func TestRememberedKeysKeepModulesAndFlagsApart(t *testing.T) {
	r := newRig(t, Options{})
	keyOf := func(name string, width int, flags ...string) store.Key {
		module, err := asm.Assemble(fmt.Appendf(nil, "OpMemoryModel Logical GLSL450\nOpName %%t %q\n%%t = OpTypeFloat %d\n", name, width))
		must(t, err)
		config, err := opt.ParseFlags(flags...)
		must(t, err)
		return r.Optimization(module, config, flags).Key()
	}
	first := keyOf("a", 32, "--strip-debug")
	for range 2 { // The second time, all are remembered.
		if keyOf("a", 32, "--strip-debug") != first || keyOf("b", 32, "--strip-debug") != first {
			t.Error("a name that is stripped changed the key")
		}
		if keyOf("a", 64, "--strip-debug") == first || keyOf("a", 32, "--strip-debug", "-O") == first || keyOf("a", 32, "-O") == keyOf("b", 32, "-O") {
			t.Error("other work got the same key")
		}
	}
}
