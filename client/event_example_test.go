package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/spvd/spvd/client"
)

// An editor follows a folder that "spvd watch" keeps up to date.
func ExampleClient_Events() {
	ctx := context.Background()
	c, err := client.New()
	if err != nil {
		log.Fatal(err)
	}
	events, err := c.Events(ctx, "shaders")
	if err != nil {
		log.Fatal(err)
	}
	for event := range events {
		switch event.Type {
		case client.Updated:
			if result, err := c.Get(ctx, event.Source(), event.Variant); err == nil {
				fmt.Println(event.Path, len(result.Module), "bytes; new layout:", event.InterfaceChanged)
			}
		case client.Failed:
			fmt.Println(event.Path, event.Error)
		case client.Resync:
			fmt.Println("events were lost: load every shader again")
		}
	}
}
