package opt_test

import (
	"fmt"
	"log"
	"os"

	"github.com/spvd/spvd/opt"
)

func ExampleReflect() {
	module, err := os.ReadFile("../docs/samples/particles.comp.spv")
	if err != nil {
		log.Fatal(err)
	}
	in, err := opt.Reflect(module)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range in.Resources {
		fmt.Println(r.Set, *r.Binding, r.Kind, r.Name)
	}
	fmt.Println(in.PushConstants[0].Size, "bytes of push constants")
	// Output:
	// 0 0 storage_buffer Particles
	// 8 bytes of push constants
}
