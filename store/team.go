package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/spvd/spvd/store/internal/remote"
)

const (
	lookupTimeout  = 5 * time.Second  // After this long a server counts as failed.
	noticeableWait = time.Second      // So does one that a caller has awaited this long in vain.
	uploadTimeout  = 30 * time.Second // Nobody waits for an upload, so it may sit out a stall.
	lookupBatch    = 64               // Keys in one request.
	uploaders      = 4
	maxUploads     = 1 << 14
	maxUploadBytes = 64 << 20
)

// TeamOptions are the settings of a Team. The zero value is valid.
type TeamOptions struct {
	ReadOnly bool                // Upload nothing. The URL can ask for that too.
	Logger   *slog.Logger        // Hears when the server fails and recovers. Nil discards that.
	Getenv   func(string) string // Gives S3's variables, such as AWS_PROFILE. Nil means os.Getenv.
}

// Team is a cache on a server that several machines share. A server that is
// dead, slow, full or closed to us costs misses, and little time.
type Team struct {
	server      remote.Server
	name, place string
	readOnly    bool
	log         *slog.Logger

	ctx       context.Context // Of all requests, which outlive the calls that make them.
	cancel    context.CancelFunc
	uploads   chan put
	uploading sync.WaitGroup

	mu            sync.Mutex
	reads, writes breaker
	pace          pace
	uploadBytes   int64
	warning       string
	lastCause     string // Of a failure, which may be over.
	closed        bool
	stats         TeamStats
}

// TeamStats counts keys and requests since a Team was opened.
type TeamStats struct {
	Hits    int64
	Misses  int64         // Keys that the server lacks, or holds damaged.
	Skipped int64         // Keys for which no answer came in time, or none was asked.
	Errors  int64         // Failed requests and damaged values.
	Uploads int64         // Finished uploads.
	Dropped int64         // Uploads that were given up.
	Pending int64         // Uploads that are neither.
	Waited  time.Duration // The time that callers spent in look-ups.
	Problem string        // Why the server counts as failed, if it does.
}

// OpenTeam returns the team tier at a redis://, rediss:// or s3:// URL, whose
// parameters docs/team-cache.md describes. It connects only when first used.
// No error, log line or warning of a Team shows a credential.
func OpenTeam(url string, options TeamOptions) (*Team, error) {
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	server, address, err := remote.Open(url, options.Getenv, maxRecordSize)
	if err != nil {
		return nil, fmt.Errorf("the team cache's URL: %w", err)
	}
	t := &Team{
		server:   server,
		name:     address.Name,
		place:    address.Place,
		readOnly: address.ReadOnly || options.ReadOnly,
		log:      cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		uploads:  make(chan put, maxUploads),
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	for range uploaders {
		t.uploading.Go(t.runUploader)
	}
	return t, nil
}

// TeamName returns what String would for the team at url, or the error that OpenTeam would.
func TeamName(url string) (string, error) {
	server, address, err := remote.Open(url, os.Getenv, maxRecordSize)
	if err != nil {
		return "", err
	}
	return address.Name, server.Close()
}

// Place holds no credential, and is equal for teams that make the same use of the same server.
func (t *Team) Place() string { return t.place }

// String returns the URL without credentials and parameters.
func (t *Team) String() string { return t.name }

// blobName holds the version of the record's layout, so that versions can share a server.
func blobName(key Key) string { return "v1/" + key.String() }

// Put uploads a copy of value in the background. It never waits: with 64 MiB of
// uploads pending, or a server that has failed lately, the value is dropped.
func (t *Team) Put(key Key, value []byte) {
	if t.readOnly {
		return
	}
	p := put{key, bytes.Clone(value)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(t.uploads) == maxUploads || t.uploadBytes >= maxUploadBytes || len(value) > MaxValueSize {
		t.stats.Dropped++
		return
	}
	t.uploadBytes += p.weight()
	t.stats.Pending++
	t.uploads <- p
}

func (t *Team) runUploader() {
	for p := range t.uploads {
		uploaded := t.upload(p)
		t.mu.Lock()
		t.uploadBytes -= p.weight()
		t.stats.Pending--
		if uploaded {
			t.stats.Uploads++
		} else {
			t.stats.Dropped++
		}
		t.mu.Unlock()
	}
}

func (t *Team) upload(p put) bool {
	t.mu.Lock()
	paused := t.reads.paused(time.Now()) || t.writes.paused(time.Now())
	t.mu.Unlock()
	if paused || t.ctx.Err() != nil {
		return false
	}
	r := newRecord(p.key, p.value, codecZstd)
	timeout := uploadTimeout + time.Duration(len(r)>>18)*time.Second // A slow link moves 256 KiB a second.
	return t.request(&t.writes, timeout, func(ctx context.Context) error { return t.server.Put(ctx, blobName(p.key), r) }) == nil
}

// request makes one call to the server, and tells b how it went.
func (t *Team) request(b *breaker, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	err := call(ctx)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = noAnswer(timeout)
	}
	t.noteOutcome(b, err)
	return err
}

func noAnswer(limit time.Duration) error {
	return fmt.Errorf("no answer within %v", limit.Round(time.Millisecond))
}

// noteOutcome warns when the server begins to fail, and not again until it has recovered.
func (t *Team) noteOutcome(b *breaker, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasWell := t.problem() == ""
	switch {
	case t.ctx.Err() != nil: // Close cut it short.
	case err != nil:
		t.stats.Errors++
		b.fail(err, time.Now())
		t.lastCause = b.cause
		if wasWell {
			t.warning = fmt.Sprintf("team cache %s: %s; going on without it for now", t.name, t.problem())
			t.log.Warn("the team cache failed", "remote", t.name, "error", t.problem())
		}
	default:
		b.succeed(time.Now())
		if !wasWell && t.problem() == "" {
			t.warning = ""
			t.log.Info("the team cache works again", "remote", t.name)
		}
	}
}

func (t *Team) problem() string {
	if t.reads.cause == "" && t.writes.cause != "" {
		return "cannot upload: " + t.writes.cause
	}
	return t.reads.cause
}

// Warning returns one line for the user the first time it is called after the
// server began to fail, and otherwise "".
func (t *Team) Warning() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	warning := t.warning
	t.warning = ""
	return warning
}

// Stats returns the present figures.
func (t *Team) Stats() TeamStats {
	t.mu.Lock()
	defer t.mu.Unlock()
	stats := t.stats
	stats.Problem = t.problem()
	return stats
}

// AwaitUpload returns once it is known whether the server takes uploads: one has
// ended, or none is pending. It returns a line for the user if the server is failing.
func (t *Team) AwaitUpload(ctx context.Context) (trouble string) {
	before := t.Stats()
	for tick := time.Tick(time.Millisecond); ; {
		now := t.Stats()
		if now.Problem != "" {
			return cmp.Or(t.Losses(), fmt.Sprintf("team cache %s: %s", t.name, now.Problem))
		} else if now.Pending == 0 || now.Uploads > before.Uploads {
			return ""
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return ""
		}
	}
}

// Losses returns a line for the user if any value that was put has not been uploaded, and otherwise "".
func (t *Team) Losses() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lost := t.stats.Dropped + t.stats.Pending
	if lost == 0 {
		return ""
	}
	return fmt.Sprintf("team cache %s: %d of %d results were not uploaded: %s",
		t.name, lost, lost+t.stats.Uploads, cmp.Or(t.lastCause, "the server did not keep up"))
}

// Close finishes the pending uploads, or as many as it can until ctx ends.
// Afterwards look-ups miss and Put does nothing.
func (t *Team) Close(ctx context.Context) error {
	t.mu.Lock()
	wasClosed := t.closed
	t.closed = true
	t.mu.Unlock()
	if wasClosed {
		return errClosed
	}
	close(t.uploads)
	finished := make(chan struct{})
	go func() {
		t.uploading.Wait()
		close(finished)
	}()
	err := t.await(ctx, finished)
	t.cancel()
	return errors.Join(err, t.server.Close())
}

// await gives up early on a server that has failed to answer a look-up.
func (t *Team) await(ctx context.Context, finished <-chan struct{}) error {
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-finished:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("team cache %s: uploads left unfinished: %w", t.name, ctx.Err())
		case <-tick:
			t.mu.Lock()
			failed := t.reads.paused(time.Now())
			t.mu.Unlock()
			if failed {
				return nil
			}
		}
	}
}
