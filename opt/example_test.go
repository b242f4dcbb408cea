package opt_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/spvd/spvd/opt"
)

func Example() {
	module, err := os.ReadFile("../docs/samples/lit.frag.spv")
	if err != nil {
		log.Fatal(err)
	}
	config, err := opt.ParseFlags("--strip-debug", "-O", "--scalar-block-layout")
	if err != nil {
		log.Fatal(err)
	}
	result, err := opt.Optimize(context.Background(), module, config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("flags:", config)
	fmt.Println("smaller:", len(result.Module) < len(module))
	fmt.Println("warnings:", result.Warnings)
	// Output:
	// flags: -O --strip-debug
	// smaller: true
	// warnings: []
}
