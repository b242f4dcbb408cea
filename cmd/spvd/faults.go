package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/cmd/internal/cli"
)

// faults prints failures and a compiler's messages. A fault that many results share is shown once.
type faults struct {
	shown map[shownFault]bool
}

// shownFault has the stamp of its file, so that a watch shows it again after each save.
type shownFault struct {
	client.Diagnostic
	stamp files.Stamp
}

func (f *faults) fail(failure client.Failure) {
	if len(failure.Diagnostics) == 0 || failure.Line > 0 { // The second is a mistake in a project file.
		failure.Path = nearby(failure.Path)
		cli.Printf(os.Stderr, "spvd: %v", failure)
		return
	}
	context := ""
	if failure.Variant != "" || failure.Path != failure.Diagnostics[0].File {
		context = resultName(failure.Path, failure.Variant)
	}
	f.show(failure.Diagnostics, context)
	if !hasError(failure.Diagnostics) { // It compiled with warnings, and a later step failed.
		failure.Diagnostics = nil
		f.fail(failure)
	}
}

func hasError(diagnostics []client.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d client.Diagnostic) bool { return d.Severity == client.SeverityError })
}

// show prints each new diagnostic as compilers do, with its line of the source. Then it names
// the result that they were met in, unless that is empty.
func (f *faults) show(diagnostics []client.Diagnostic, result string) {
	printed := false
	for _, d := range diagnostics {
		stamp, _ := files.StampOf(d.File)
		if f.shown[shownFault{d, stamp}] {
			continue
		} else if f.shown == nil {
			f.shown = map[shownFault]bool{}
		}
		f.shown[shownFault{d, stamp}], printed = true, true
		place := nearby(d.File)
		if d.Line > 0 && d.Column > 0 {
			place += fmt.Sprintf(":%d:%d", d.Line, d.Column)
		} else if d.Line > 0 {
			place += fmt.Sprintf(":%d", d.Line)
		}
		cli.Printf(os.Stderr, "%s: %s: %s", place, d.Severity, d.Message)
		if text, ok := sourceLine(d.File, d.Line); ok {
			cli.Printf(os.Stderr, "%5d | %.200s", d.Line, text)
		}
	}
	if printed && result != "" {
		cli.Printf(os.Stderr, "      in %s", result)
	}
}

func sourceLine(path string, number int) (string, bool) {
	const largestText = 16 << 20
	text, _ := files.Read(path, largestText)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if number--; number == 0 {
			return strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "), true
		}
	}
	return "", false
}

func resultName(source, variant string) string {
	if variant == "" {
		return nearby(source)
	}
	return nearby(source) + " (" + variant + ")"
}

var workingFolder = sync.OnceValue(func() string { return files.Real(".") })

// nearby shortens a resolved path that lies below the working folder.
func nearby(path string) string {
	if name, err := filepath.Rel(workingFolder(), path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return path
}
