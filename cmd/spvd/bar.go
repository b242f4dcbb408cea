package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// bar shows on a terminal how far a run has come. A nil one shows nothing.
// A library for this would be set up by every command, "spvd opt" on one small file included.
type bar struct {
	done, total int
	drawn       time.Time
	width       int // Of what is on the screen.
}

// newBar returns nil unless standard error is a terminal.
func newBar(total int) *bar {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &bar{total: total}
}

func (b *bar) advance() {
	if b != nil {
		b.show(b.done+1, b.total)
	}
}

func (b *bar) show(done, total int) {
	const cells, period = 20, 100 * time.Millisecond
	if b == nil {
		return
	} else if b.done, b.total = done, max(total, done, 1); b.width > 0 && time.Since(b.drawn) < period {
		return
	}
	b.clear()
	line := fmt.Sprintf("[%-*s] (%d/%d)", cells, strings.Repeat("=", cells*b.done/b.total), b.done, b.total)
	fmt.Fprint(os.Stderr, "\r", line)
	b.drawn, b.width = time.Now(), len(line)
}

// clear makes way for a message, until more is done.
func (b *bar) clear() {
	if b != nil && b.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", b.width, "")
		b.width = 0
	}
}
