package asm_test

import (
	"fmt"
	"log"

	"github.com/spvd/spvd/opt/asm"
)

func Example() {
	module, err := asm.Assemble([]byte(`
		%1 = OpTypeFloat 32
		%2 = OpTypeVector %1 2
		%3 = OpConstant %1 0x1p-1
		%4 = OpConstantComposite %2 %3 %3`))
	if err != nil {
		log.Fatal(err)
	}
	text, err := asm.Disassemble(module, asm.Options{NoHeader: true, NoIndent: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", text)
	// Output:
	// %float = OpTypeFloat 32
	// %v2float = OpTypeVector %float 2
	// %float_0_5 = OpConstant %float 0.5
	// %4 = OpConstantComposite %v2float %float_0_5 %float_0_5
}
