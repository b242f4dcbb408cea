package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// ballast is never touched, so it takes no memory.
var ballast []byte //nolint:unused // The collector counts it.

// collectGarbageLazily lets the heap grow by 16 MB more before each collection. A small heap
// would be collected every 4 MB, and each collection also empties the optimizer's pools.
// Making the ballast starts a collection, so until there has been one anyway, a higher
// percentage stands in for it. A folder of small modules never gets that far.
var collectGarbageLazily = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(400)
		runtime.AddCleanup(new(*byte), func(size int) {
			debug.SetGCPercent(usual)
			ballast = make([]byte, size)
		}, 16<<20)
	}
})
