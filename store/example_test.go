package store_test

import (
	"fmt"
	"log"
	"os"

	"github.com/spvd/spvd/store"
)

func Example() {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	cache, err := store.Open(dir, store.Options{MaxSize: 20 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	key := store.NewKey("v1.0.0", "-O", []byte("input"))
	cache.Put(key, []byte("output"))
	if err := cache.Flush(); err != nil {
		log.Fatal(err)
	}
	value, found := cache.Get(key)
	fmt.Println(string(value), found)
	// Output: output true
}
