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
// Most runs end before the first, so the ballast is made only then.
var collectGarbageLazily = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800) // The first comes at 32 MB.
		runtime.SetFinalizer(new(*byte), func(**byte) {
			ballast = make([]byte, 16<<20)
			debug.SetGCPercent(usual)
		})
	}
})
