//go:build unix && !linux

package watcher

// openNotifier rations kqueue, which macOS and the BSDs have.
var openNotifier = newBudget().ration(openFSNotifier)

// onNetwork leaves network folders to the routine scan and to Options.Poll.
func onNetwork(string) bool { return false }
