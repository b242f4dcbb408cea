package store

import (
	"errors"
	"testing"
	"time"
)

func TestPausesDoubleUpToALimit(t *testing.T) {
	var b breaker
	now := time.Now()
	for _, seconds := range []time.Duration{10, 20, 40, 80, 160, 300, 300} {
		b.fail(errors.New("gone\n\x1b[2J"), now)
		b.fail(errors.New("a request from before the pause"), now)
		b.succeed(now)
		if got := b.until.Sub(now); got != seconds*time.Second || b.cause != "gone [2J" {
			t.Fatalf("paused for %v because %q, want %d s", got, b.cause, seconds)
		}
		now = b.until
	}
	if b.succeed(now); b != (breaker{}) {
		t.Errorf("after a success: %+v", b)
	}
}

func TestPaceFollowsTheServer(t *testing.T) {
	var p pace
	now := time.Now()
	for range 20 {
		p.observe(40 * time.Millisecond)
	}
	if got := p.expected(now); got < 39*time.Millisecond {
		t.Errorf("a slow server is expected to take %v", got)
	}
	p.observe(time.Millisecond)
	p.begin(now)
	p.begin(now.Add(time.Second))
	if got := p.expected(now.Add(2 * time.Second)); got != 2*time.Second {
		t.Errorf("a silent server is expected to take %v", got)
	}
	p.end()
	p.end()
	if got := p.expected(now.Add(time.Hour)); got != time.Millisecond {
		t.Errorf("a fast server is expected to take %v", got)
	}
}
