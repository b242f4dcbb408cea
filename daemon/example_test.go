package daemon_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon"
)

// A program can hold the daemon itself, as "spvd serve" does.
func ExampleServe() {
	dir, _ := os.MkdirTemp("", "spvd")
	defer os.RemoveAll(dir)
	settings := client.DefaultSettings()
	settings.Dir.Value = dir

	ctx := context.Background()
	served := make(chan error)
	go func() { served <- daemon.Serve(ctx, settings, nil) }()
	c := &client.Client{Settings: settings}
	for _, err := c.Status(ctx); err != nil; _, err = c.Status(ctx) {
		time.Sleep(time.Millisecond)
	}

	module, _ := os.ReadFile("../docs/samples/lit.frag.spv")
	for range 2 {
		result, err := c.Optimize(ctx, client.Job{Flags: []string{"-O"}, Module: module})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Cache)
	}
	fmt.Println(c.Stop(ctx), <-served)
	// Output:
	// miss
	// hit
	// <nil> <nil>
}
