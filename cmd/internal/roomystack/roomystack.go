// Package roomystack grows the main goroutine's stack once, when it is imported. Go would double it
// four times in a short run, and read each frame's tables from a new page of the executable to do so.
// It imports nothing, so it is among the first to be initialized.
package roomystack

func init() { frame(0) }

// frame needs the stack, but touches none of it unless it is given an index.
//
//go:noinline
func frame(i int) byte {
	if i == 0 {
		return 0
	}
	var room [24 << 10]byte
	room[i] = 1
	return room[i/2]
}
