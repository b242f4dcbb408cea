package store

import (
	"strings"
	"time"
	"unicode"
)

const (
	firstPause = 10 * time.Second
	lastPause  = 5 * time.Minute
)

// A breaker pauses one kind of request after a failure, twice as long each time
// in a row. Reads and writes have one each: a full server can still be read.
type breaker struct {
	cause string // Empty while all is well.
	pause time.Duration
	until time.Time
}

func (b *breaker) paused(now time.Time) bool { return now.Before(b.until) }

// fail and succeed ignore requests that end during a pause, which began before it.
func (b *breaker) fail(err error, now time.Time) {
	if b.paused(now) {
		return
	}
	// The text is the server's, and is bound for a terminal.
	b.cause = strings.Join(strings.FieldsFunc(err.Error(), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	b.pause = min(max(2*b.pause, firstPause), lastPause)
	b.until = now.Add(b.pause)
}

func (b *breaker) succeed(now time.Time) {
	if !b.paused(now) {
		*b = breaker{}
	}
}

// pace tells how long a look-up is likely to take.
type pace struct {
	latency  time.Duration
	inFlight int
	heard    time.Time // Since when requests have been in flight with no answer.
}

// expected counts the present silence too, so that a hung server delays the
// first caller but not each of those after it.
func (p *pace) expected(now time.Time) time.Duration {
	if p.inFlight == 0 {
		return p.latency
	}
	return max(p.latency, now.Sub(p.heard))
}

func (p *pace) begin(now time.Time) {
	if p.inFlight == 0 {
		p.heard = now
	}
	p.inFlight++
}

func (p *pace) end() { p.inFlight-- }

// observe believes a fast answer at once, and slow ones only if they go on.
func (p *pace) observe(latency time.Duration) {
	p.latency = min(latency, p.latency+(latency-p.latency)/4)
}
