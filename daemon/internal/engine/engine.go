// Package engine gives the result of an action: from the local store, else from
// a team tier, else by computing it, once for all who ask at the same time.
//
// An action's way is engine.go, flights.go, produce.go, scheduler.go and back.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

// The errors that are the engine's own wrap one of these. Any other is the action's.
var (
	ErrBusy    = errors.New("it is busy") // The caller may do the work itself, or ask again.
	ErrTimeout = errors.New("not done")   // Another try may succeed.
	ErrCrashed = errors.New("crashed")
)

// ErrDeclined, wrapped in the error of a Compute, means that the caller will get the
// result in another way. It counts as no failure, and leaves no history.
var ErrDeclined = errors.New("declined")

// Options are the settings of an Engine.
type Options struct {
	Dir        string
	Store      *store.Store
	State      *state.State
	Log        *slog.Logger
	Workers    int
	JobTimeout time.Duration // Zero for none.
	TeamWait   time.Duration // The longest wait for a team tier, or AutoWait.
	Memory     int64         // The bytes that the daemon and its workers may take: see MemoryLimit.

	Optimizer func(context.Context, []byte, *opt.Config) (*opt.Result, error)
	Identity  string // Of the optimizer: equal for builds that give equal results.
	// Isolated is Optimizer in a process of its own, whose death is an ErrCrashed. It may be nil.
	Isolated func(ctx context.Context, module []byte, config *opt.Config, flags []string) (*opt.Result, error)
}

// AutoWait lets a team tier take as long as computing is likely to.
const AutoWait = -1

// Engine is safe for concurrent use.
type Engine struct {
	options   Options
	store     *store.Store
	log       *slog.Logger
	teams     teams
	flights   flights
	scheduler scheduler
	history   *history
	pace      pace
	keys      keys
	running   running
	suspects  map[moduleSum]bool // Modules that may have killed an earlier daemon. It never changes.
	wary      atomic.Int32       // Counts the reasons to isolate every module.
	troubles  troubles

	requestBytes atomic.Int64
}

// New returns an engine, which the caller closes before the store and the state.
func New(options Options) *Engine {
	e := &Engine{options: options, store: options.Store, log: options.Log}
	e.flights.byKey = map[store.Key]*flight{}
	e.scheduler.slots, e.scheduler.budget = options.Workers, options.Memory/jobShare
	e.loadSuspects()
	e.history = loadHistory(options.Dir, options.State, e.log)
	return e
}

// Close saves the history, and finishes uploads until ctx ends.
// It returns a line for each team tier that has not got all of them.
func (e *Engine) Close(ctx context.Context) (losses []string) {
	e.running.close()
	e.SaveHistory()
	return e.closeTeams(ctx)
}

// Caller says who wants a result.
type Caller struct {
	Path      string // The file that Explain will know the request by, if any.
	Output    string // Another such file, which tells apart the results that are made of one source.
	Priority  Priority
	Team      Team   // The only team tier that may get the result.
	Refusable bool   // Whether a full queue gives ErrBusy. Those who set no limit of their own must allow that.
	Trail     *Trail // If set, the results are added to it.
}

// Result is the output of an action. Several callers may share its memory, so none may change it.
type Result struct {
	Output
	Key     store.Key // Recall finds the output by it, for as long as it is cached.
	Outcome client.Outcome
}

// Do returns the result of a, and computes it if no cache has it.
func (e *Engine) Do(ctx context.Context, who Caller, a *Action) (Result, error) {
	result, found := e.local(a)
	var err error
	if !found {
		if who.Refusable && e.scheduler.full() {
			return Result{}, errQueueFull
		}
		result, err = e.share(ctx, who, a)
	}
	if err == nil || ctx.Err() == nil && !errors.Is(err, ErrDeclined) {
		e.history.record(who, a, result, err)
	}
	return result, err
}

// Lookup returns the result of a if the local store or the caller's team tier has it.
// A hit is counted. A miss is not, until Put or Do has the output.
func (e *Engine) Lookup(ctx context.Context, who Caller, a *Action) (Result, bool) {
	result, found := e.local(a)
	if !found {
		result, found = e.remote(ctx, who, a)
	}
	if found {
		e.history.record(who, a, result, nil)
	}
	return result, found
}

// Put keeps the output of a that was computed elsewhere, and counts a miss.
func (e *Engine) Put(who Caller, a *Action, output Output) Result {
	result := e.keep(who, a, output)
	e.history.record(who, a, result, nil)
	return result
}

// Fail counts an action that was computed elsewhere, and failed.
func (e *Engine) Fail(who Caller, a *Action, cause error) {
	e.history.record(who, a, Result{}, cause)
}

// Bypass counts work of a kind that was done without the cache. The counters go by reason,
// which is one of a few phrases. Explain adds detail, such as the option that was not known.
func (e *Engine) Bypass(who Caller, kind Kind, reason, detail string) {
	e.history.bypass(who, kind, reason, detail)
}

// Recall returns the data of an earlier result, if the local store still has it. It counts nothing.
func (e *Engine) Recall(key store.Key) ([]byte, bool) {
	value, _ := e.store.Get(key)
	_, output, ok := decodeEntry(value)
	return output.Data, ok
}

// Has tells whether the local store is likely to have the result of a.
func (e *Engine) Has(a *Action) bool { return e.store.Has(a.Key()) }

// Load counts the actions that are being computed, and those that wait for their turn.
func (e *Engine) Load() (running, queued int) { return e.scheduler.load() }
