package main

import "os"

// ballast is never touched, so it takes no memory.
var ballast []byte

// collectGarbageLazily lets the heap grow by 16 MB more before each collection. A small heap
// would be collected every 4 MB, and each collection also empties the optimizer's pools.
func collectGarbageLazily() {
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 16<<20)
	}
}
