package main

import "os"

// ballast is never touched, so it takes no memory.
var ballast []byte

// collectGarbageLazily keeps the collector from running until there is a fair amount to
// collect. Between modules almost nothing is live, and it would run every 4 MB.
func collectGarbageLazily() {
	if os.Getenv("GOGC") == "" && ballast == nil {
		ballast = make([]byte, 24<<20)
	}
}
