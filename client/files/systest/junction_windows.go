package systest

import (
	"os"
	"os/exec"
	"testing"
)

// Junction makes a junction to a folder, or skips the test where none can be made.
func Junction(t testing.TB, target, link string) {
	t.Helper()
	err := exec.Command("cmd", "/c", "mklink", "/j", link, target).Run()
	if err == nil {
		_, err = os.Readlink(link)
	}
	if err != nil {
		t.Skipf("Wine makes no junctions: %v", err)
	}
}
