// Package systest lets tests pass over what the system that runs them cannot do, and name the limit.
// It is for the project's own tests.
package systest

import (
	"os"
	"runtime"
	"testing"
)

// Symlink makes a link, or skips the test where none can be made.
func Symlink(t testing.TB, target, link string) {
	t.Helper()
	err := os.Symlink(target, link)
	if err == nil {
		_, err = os.Readlink(link)
	}
	if err != nil && runtime.GOOS == "windows" {
		t.Skipf("Wine makes no symbolic links, and Windows only in developer mode: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// NotUnderWine skips the test there. limit completes a sentence that begins with "Wine".
func NotUnderWine(t testing.TB, limit string) {
	t.Helper()
	if UnderWine() {
		t.Skip("Wine " + limit)
	}
}

// UnderWine goes by a variable that Wine sets for each process.
func UnderWine() bool { return runtime.GOOS == "windows" && os.Getenv("WINECONFIGDIR") != "" }
