package shader

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

// maxDiagnostics bounds an event. After one mistake, a compiler may find thousands.
const maxDiagnostics = 50

// forms are the ways in which compilers begin a message. The first that fits a line is taken.
var forms = sync.OnceValue(func() (forms []*regexp.Regexp) {
	const (
		severity = `(?:fatal |internal )?(?P<severity>error|warning)`
		position = `(?P<file>.+?):(?P<line>\d+)(?::(?P<column>\d+))?`
		message  = `: *(?P<message>.*)`
	)
	for _, form := range []string{
		`(?P<severity>ERROR|WARNING): ` + position + message,                                                 // glslang
		position + `: ` + severity + message,                                                                 // glslc, DXC, Tint
		`(?P<file>.+?)\((?P<line>\d+)(?:, *(?P<column>\d+))?[-\d]*\) ?: ` + severity + `(?: \w+)?` + message, // slangc, FXC
		`(?P<severity>ERROR|WARNING)` + message,
		severity + `(?:\[\w+\])?` + message, // The position may follow, as an arrow.
		`(?P<file>.+?): ` + severity + message,
		` *(?:-->|┌─|╭╼) ` + position, // That arrow, of slangc and naga.
	} {
		forms = append(forms, regexp.MustCompile(`^`+form+`$`))
	}
	return forms
})

// closing matches what glslang adds to every failure.
var closing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+ compilation errors\. +No code generated\.|'.*' : compilation terminated)$`)
})

// diagnostics returns the errors and warnings in all that a compiler printed.
func (job Job) diagnostics(messages string) (found []client.Diagnostic) {
	for line := range strings.Lines(messages) {
		part := parts(strings.TrimRight(line, " \r\n"))
		d := client.Diagnostic{Severity: strings.ToLower(part["severity"]), Message: part["message"]}
		if part == nil || closing().MatchString(d.Message) {
			continue
		}
		d.File = job.locate(part["file"])
		d.Line, _ = strconv.Atoi(part["line"])
		d.Column, _ = strconv.Atoi(part["column"])
		if last := len(found) - 1; d.Severity != "" {
			found = append(found, d)
		} else if last >= 0 && found[last].Line == 0 {
			found[last].File, found[last].Line, found[last].Column = d.File, d.Line, d.Column
		}
	}
	found = slices.Compact(found)
	// Warnings give way first, so that a failure keeps its cause.
	for i := len(found) - 1; i >= 0 && len(found) > maxDiagnostics; i-- {
		if found[i].Severity != client.SeverityError {
			found = slices.Delete(found, i, i+1)
		}
	}
	return found[:min(len(found), maxDiagnostics)]
}

// parts returns the named parts of a line that has one of the forms, or nil.
func parts(line string) map[string]string {
	for _, form := range forms() {
		if match := form.FindStringSubmatch(line); match != nil {
			named := map[string]string{}
			for i, name := range form.SubexpNames() {
				named[name] = match[i]
			}
			return named
		}
	}
	return nil
}

// locate returns the absolute path of a file that a message names. What is no file,
// such as the compiler's own name or the number in a #line, stands for the source.
func (job Job) locate(name string) string {
	path := name
	if !filepath.IsAbs(name) {
		path = job.Dir + string(filepath.Separator) + name
	}
	if info, err := os.Stat(path); name != job.Source && (err != nil || info.IsDir()) {
		return job.locate(job.Source)
	}
	if clean, err := files.Abs(path); err == nil {
		return clean
	}
	return path
}
