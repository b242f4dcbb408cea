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
// Making the ballast starts a collection, so that waits until there has been one anyway.
var collectGarbageLazily = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new(*byte), func(size int) {
			debug.SetGCPercent(usualPercent)
			ballast = make([]byte, size)
		}, 16<<20)
	}
})

const usualPercent = 100

// delayFirstCollection moves it from 4 MB to 16, which a folder of small modules never reaches.
// It stops the world for a moment, which a run on one module would notice.
func delayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(4 * usualPercent)
	}
}
