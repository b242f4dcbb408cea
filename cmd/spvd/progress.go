package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon/build"
)

// progress keeps the user informed of a run over many files.
type progress struct {
	began time.Time

	mu                  sync.Mutex
	bar                 *bar
	faults              faults
	hinted              bool
	files, hits, failed int
	before, after       uint64
	slowest             []timing
}

type timing struct {
	name string
	took time.Duration
}

// newProgress starts a run of so many results.
func newProgress(results int) *progress {
	return &progress{began: time.Now(), bar: newBar(results)}
}

// begin reports what was met while the sources were sought.
func (p *progress) begin(failures []client.Failure, hint string) {
	for _, failure := range failures {
		p.faults.fail(failure)
	}
	if p.failed, p.hinted = len(failures), hint != ""; p.hinted {
		p.warn(hint)
	}
}

func (p *progress) finish(r *build.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.bar.advance()
	if r.Err != nil || len(r.Warnings)+len(r.Diagnostics)+len(r.Report) > 0 {
		p.bar.clear()
	}
	if r.Report != "" {
		_, _ = os.Stderr.WriteString(r.Report)
	}
	if r.Err != nil {
		p.failed++
		p.faults.fail(failureOf(r))
		return
	}
	p.faults.show(r.Diagnostics, "")
	for _, warning := range r.Warnings {
		cli.Printf(os.Stderr, "spvd: warning: %s: %s", resultName(r.Source, r.Variant), warning)
	}
	p.files++
	p.before += uint64(r.SizeBefore)
	p.after += uint64(len(r.Module))
	if r.Hit {
		p.hits++
	} else if r.Compiled || r.Took >= 100*time.Millisecond { // Most modules are too quick to be of interest.
		p.slowest = append(p.slowest, timing{resultName(r.Source, r.Variant), r.Took})
	}
}

func (p *progress) warn(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bar.clear()
	notify(message)
}

// summarize prints the last lines of the run, and fails if any part of the run did.
func (p *progress) summarize(throughCache bool) error {
	if p.bar.clear(); p.hinted {
		return nil
	} else if p.files+p.failed == 0 {
		p.warn("found no *.spv file, and no shader source")
	}
	if p.files > 1 && len(p.slowest) > 0 {
		slices.SortFunc(p.slowest, func(a, b timing) int { return cmp.Compare(b.took, a.took) })
		var names []string
		for _, t := range p.slowest[:min(3, len(p.slowest))] {
			names = append(names, fmt.Sprintf("%s %v", t.name, t.took.Round(time.Millisecond)))
		}
		cli.Printf(os.Stderr, "slowest: %s", strings.Join(names, ", "))
	}
	line := english.Plural(p.files, "file", "")
	if throughCache {
		line += ", " + english.Plural(p.hits, "hit", "")
	}
	if p.failed > 0 {
		line += fmt.Sprintf(", %d failed", p.failed)
	}
	fmt.Fprintf(os.Stderr, "%s, %s -> %s, %v\n",
		line, humanize.Bytes(p.before), humanize.Bytes(p.after), time.Since(p.began).Round(time.Millisecond))
	if p.failed > 0 {
		return errReported
	}
	return nil
}
