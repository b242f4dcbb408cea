package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
)

// progress reads and writes the files of a run over many, and keeps the user informed.
type progress struct {
	began time.Time

	mu                  sync.Mutex
	bar                 *progressbar.ProgressBar // Nil unless standard error is a terminal.
	files, hits, failed int
	before, after       uint64
}

// newProgress starts a run of so many jobs, which has already met the given errors.
func newProgress(jobs int, errs []error) *progress {
	p := &progress{began: time.Now()}
	for _, err := range errs {
		p.fail(err)
	}
	if jobs+len(errs) == 0 {
		p.warn("found no *.spv file; spvd takes compiled modules, not shader source")
	}
	if jobs > 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		p.bar = progressbar.NewOptions(jobs,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	return p
}

// read adds the source of j to buffer and returns it. If it cannot, j is finished.
func (p *progress) read(buffer *bytes.Buffer, j job) ([]byte, bool) {
	module, err := cli.ReadModuleInto(buffer, j.source)
	if err != nil {
		p.fail(err)
	}
	return module, err == nil
}

// finish writes the result of j, whose source had the given size, or reports why there is none.
func (p *progress) finish(j job, size int, result *client.Result, err error) {
	if err != nil {
		p.fail(cli.FileError(j.source, err))
		return
	}
	for _, warning := range result.Warnings {
		p.warn(j.source + ": " + warning)
	}
	if err := writeInFolder(j.output, result.Module); err != nil {
		p.fail(err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files++
	if result.Cache != client.Miss {
		p.hits++
	}
	p.before += uint64(size)
	p.after += uint64(len(result.Module))
	p.advance()
}

func writeInFolder(path string, data []byte) error {
	err := cli.WriteFile(path, data)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return cli.FileError(path, err)
	}
	return cli.WriteFile(path, data)
}

func (p *progress) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(err.Error())
	p.failed++
	p.advance()
}

func (p *progress) warn(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print("warning: " + message)
}

func (p *progress) print(message string) {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	cli.Printf(os.Stderr, "spvd: %s", message)
}

func (p *progress) advance() {
	if p.bar != nil {
		_ = p.bar.Add(1)
	}
}

// summarize prints the last line of the run, and fails if any part of the run did.
func (p *progress) summarize(throughCache bool) error {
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
