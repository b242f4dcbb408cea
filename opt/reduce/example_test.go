package reduce_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/reduce"
)

func ExampleReduce() {
	module, err := os.ReadFile("../../docs/samples/tonemap.frag.spv")
	if err != nil {
		log.Fatal(err)
	}
	// A real test would give the module to the driver that crashes on it.
	hasDot := func(_ context.Context, module []byte) (bool, error) {
		text, err := asm.Disassemble(module, asm.Options{})
		return bytes.Contains(text, []byte("OpDot")), err
	}
	result, err := reduce.Reduce(context.Background(), module, hasDot, reduce.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(result.Module), "bytes")
	// Output: 188 bytes
}

func ExampleBisect() {
	module, err := os.ReadFile("../../docs/samples/tonemap.frag.spv")
	if err != nil {
		log.Fatal(err)
	}
	// The source divides by 16, and never multiplies by its reciprocal.
	hasReciprocal := func(_ context.Context, module []byte) (bool, error) {
		text, err := asm.Disassemble(module, asm.Options{})
		return bytes.Contains(text, []byte("0.0625")), err
	}
	culprit, err := reduce.Bisect(context.Background(), module, []string{"-O", "--fast-math"}, hasReciprocal)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(culprit.Pass, culprit.Rule, culprit.SkipFlag)
	// Output: simplify fast-identity --skip-pass=fast-identity
}
