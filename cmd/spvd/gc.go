package main

import (
	"os"
	"runtime"
	"sync"
)

// ballast is never touched, so it takes no memory.
var ballast []byte //nolint:unused // The collector counts it.

// collectGarbageLazily lets the heap grow by 16 MB more before each collection. A small heap
// would be collected every 4 MB, and each collection also empties the optimizer's pools.
// Making the ballast starts a collection, so that waits until there has been one anyway.
var collectGarbageLazily = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new(*byte), func(size int) { ballast = make([]byte, size) }, 16<<20)
	}
})
