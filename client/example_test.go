package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spvd/spvd/client"
)

// The daemon is started if need be, from the spvd beside this program or on the PATH.
func ExampleClient_Optimize() {
	c, err := client.New()
	if err != nil {
		log.Fatal(err)
	}
	module, err := os.ReadFile("lit.frag.spv")
	if err != nil {
		log.Fatal(err)
	}
	result, err := c.Optimize(context.Background(), client.Job{Flags: []string{"-O"}, Module: module})
	switch {
	case errors.Is(err, client.ErrUnavailable):
		fmt.Println("using the module as it is:", err)
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println(result.Cache, len(module), "->", len(result.Module))
	}
}

// Status starts no daemon, so it tells whether a cache folder has one.
func ExampleClient_Status() {
	settings := client.DefaultSettings()
	settings.Dir.Value, _ = os.MkdirTemp("", "spvd")
	defer os.RemoveAll(settings.Dir.Value)

	_, err := (&client.Client{Settings: settings}).Status(context.Background())
	fmt.Println(err)
	// Output: the daemon is not running
}
