package testmod

import (
	"flag"
	"testing"
)

// SeedRapid makes a test's rapid checks the same on every run, unless -rapid.seed
// or RAPID_SEED gives another seed.
func SeedRapid(t testing.TB) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}
