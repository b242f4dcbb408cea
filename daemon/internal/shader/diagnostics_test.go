package shader

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
)

func TestDiagnostics(t *testing.T) {
	job := Job{Dir: t.TempDir(), Source: "a.frag"}
	for _, name := range []string{"a.frag", "my (1) light.h"} {
		if err := os.WriteFile(filepath.Join(job.Dir, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for messages, want := range map[string]string{
		"my (1) light.h:3: error: 'x' : undeclared identifier\r\n1 error generated.\r\n": "my (1) light.h 3 0 error 'x' : undeclared identifier",
		"a.frag: warning: version 999 is unknown\nglslc: error: no input":                "a.frag 0 0 warning version 999 is unknown|a.frag 0 0 error no input",
		"a.frag\nWARNING: ./my (1) light.h:2: 'e' : unused\nERROR: 7:12: 'f' : no match\nERROR: 7:12: '' : compilation terminated \n" +
			"ERROR: 2 compilation errors.  No code generated.\nERROR: Linking fragment stage: Missing entry point": "my (1) light.h 2 0 warning 'e' : unused|" +
			"a.frag 12 0 error 'f' : no match|a.frag 0 0 error Linking fragment stage: Missing entry point",
		"In file included from a.frag:1:\nmy (1) light.h:4:9: fatal error: 'b.h' file not found\n#include \"b.h\"\n   ^": "my (1) light.h 4 9 error 'b.h' file not found",
		"my (1) light.h(5): error 30015: undefined identifier 'y'.":                                                      "my (1) light.h 5 0 error undefined identifier 'y'.",
		"a.frag(6,2-8): warning X3206: truncation":                                                                       "a.frag 6 2 warning truncation",
		"error[E30015]: undefined identifier\n --> my (1) light.h:8:3\n  |\n --> a.frag:1:1":                             "my (1) light.h 8 3 error undefined identifier",
		"a.frag\nall is well": "",
	} {
		var got []string
		for _, d := range job.diagnostics(messages) {
			name, _ := filepath.Rel(job.Dir, d.File)
			got = append(got, fmt.Sprintln(name, d.Line, d.Column, d.Severity, d.Message))
		}
		if got := strings.ReplaceAll(strings.Join(got, "|"), "\n", ""); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", messages, got, want)
		}
	}
}

func TestManyWarningsDoNotHideTheError(t *testing.T) {
	var messages strings.Builder
	for line := range 1000 {
		fmt.Fprintf(&messages, "a.frag:%d: warning: hm\n", line)
	}
	found := Job{Dir: t.TempDir(), Source: "a.frag"}.diagnostics(messages.String() + "a.frag:1000: error: no")
	if len(found) != maxDiagnostics || found[len(found)-1].Severity != client.SeverityError {
		t.Errorf("got %d, the last %+v", len(found), found[len(found)-1])
	}
}
