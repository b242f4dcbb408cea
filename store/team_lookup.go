package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Get is GetMany for one key.
func (t *Team) Get(ctx context.Context, key Key, wait time.Duration) ([]byte, bool) {
	value, found := t.GetMany(ctx, []Key{key}, wait)[key]
	return value, found
}

// An answer is what the server has for one key.
type answer struct {
	put
	found bool
}

// GetMany returns those values of keys that arrive within wait. It returns at
// once if the server has failed lately, or is known to take longer than wait.
func (t *Team) GetMany(ctx context.Context, keys []Key, wait time.Duration) map[Key][]byte {
	start := time.Now()
	t.mu.Lock()
	ask := len(keys) > 0 && wait > 0 && !t.closed && !t.reads.paused(start)
	await := ask && t.pace.expected(start) < wait
	// A slow server gets one request at a time that nobody awaits, to notice when it speeds up.
	if ask = await || ask && t.pace.inFlight == 0; ask {
		t.pace.begin(start)
	}
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	answers := make(chan answer, len(keys))
	if await {
		go t.lookUp(slices.Clone(keys), max(wait, lookupTimeout), ctx.Done(), answers)
	} else if ask {
		go t.lookUp([]Key{keys[0]}, lookupTimeout, nil, answers)
	}

	var got []answer
	if await {
		got = collect(ctx, answers)
		if len(got) == 0 && wait >= noticeableWait && ctx.Err() != nil && time.Since(start) >= wait {
			t.noteOutcome(&t.reads, noAnswer(wait))
		}
	}

	values := map[Key][]byte{}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range got {
		if a.found {
			values[a.key] = a.value
			t.stats.Hits++
		} else {
			t.stats.Misses++
		}
	}
	t.stats.Skipped += int64(len(keys) - len(got))
	t.stats.Waited += time.Since(start)
	return values
}

// collect returns the answers that arrive before ctx ends.
func collect(ctx context.Context, answers <-chan answer) (got []answer) {
	for {
		select {
		case a, more := <-answers:
			if !more {
				return got
			}
			got = append(got, a)
		case <-ctx.Done():
			return got
		}
	}
}

// lookUp sends the server's answers, and closes the channel. It sees a request
// through even when its caller has given up, to learn whether the server lives.
func (t *Team) lookUp(keys []Key, timeout time.Duration, givenUp <-chan struct{}, answers chan<- answer) {
	defer close(answers)
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pace.end()
	}()
	for batch := range slices.Chunk(keys, lookupBatch) {
		names := make([]string, len(batch))
		for i, key := range batch {
			names[i] = blobName(key)
		}
		start := time.Now()
		var first sync.Once
		err := t.request(&t.reads, timeout, func(ctx context.Context) error {
			return t.server.Get(ctx, names, func(i int, blob []byte) {
				first.Do(func() { t.noteLatency(time.Since(start)) })
				answers <- t.check(batch[i], blob)
			})
		})
		select {
		case <-givenUp:
			return
		default:
			if err != nil {
				return
			}
		}
	}
}

func (t *Team) noteLatency(latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pace.observe(latency)
}

// check turns what the server holds for key into an answer.
func (t *Team) check(key Key, r record) answer {
	var value []byte
	err := errBadRecord
	if r.intact() && r.key() == key {
		value, err = r.value()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pace.heard = time.Now()
	if r != nil && err != nil {
		t.stats.Errors++
		t.log.Warn("ignored a damaged value in the team cache", "remote", t.name, "key", key.String())
	}
	return answer{put{key, value}, err == nil}
}
