// Package daemon is the spvd server: a cache, workers and watches behind an HTTP
// API on a Unix socket or, on Windows, a named pipe.
package daemon

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile/service"
	"github.com/spvd/spvd/daemon/internal/compile/shelf"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/events"
	"github.com/spvd/spvd/daemon/internal/state"
	"github.com/spvd/spvd/daemon/internal/watches"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

const (
	requestGrace = 3 * time.Second  // For requests to finish once the daemon stops.
	uploadGrace  = 10 * time.Second // For uploads to the team tier, after that.
)

var errStopping = errors.New("the daemon is stopping")

type server struct {
	options
	log      *slog.Logger
	started  time.Time
	build    *build
	claim    *claim
	store    *store.Store
	state    *state.State
	engine   *engine.Engine
	compiler *service.Service
	shelf    *shelf.Shelf
	ownTeam  engine.Team // The one in the daemon's own settings.
	watches  *watches.Registry
	events   *events.Hub

	optimizer func(context.Context, []byte, *opt.Config) (*opt.Result, error)
	memory    int64
	activity  activity

	stopping    context.Context // Ends when shutdown begins, with the reason as its cause.
	beginStop   context.CancelCauseFunc
	stopped     chan struct{}  // Closed once everything is saved and released.
	stopReplies sync.WaitGroup // Requests to stop, which are answered last.
	losses      []string       // The uploads that were not made, once stopped is closed.
}

// Serve runs a daemon until ctx ends, a client stops it, it has been idle for
// long enough, or a newer build takes over. It saves everything before it returns.
// The log goes to a file in the cache folder, and also to echo unless that is nil.
//
// Serve raises GOMAXPROCS above the number of workers, so that hits never wait for one,
// and gives the garbage collector a limit that follows the machine's or the container's.
func Serve(ctx context.Context, settings *client.Settings, echo io.Writer) error {
	s, err := newServer(settings)
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), s.workers+2))
	keepToMemory(s.memory)
	return s.serve(ctx, settings, echo)
}

func newServer(settings *client.Settings) (_ *server, err error) {
	s := &server{started: time.Now(), optimizer: opt.Optimize, stopped: make(chan struct{})}
	if s.options, err = readOptions(settings); err != nil {
		return nil, err
	}
	s.memory = engine.MemoryLimit()
	s.stopping, s.beginStop = context.WithCancelCause(context.Background())
	s.build, err = runningBuild()
	return s, err
}

func (s *server) serve(ctx context.Context, settings *client.Settings, echo io.Writer) (err error) {
	defer s.stopReplies.Wait()
	defer close(s.stopped)
	if s.claim, err = claimFolder(ctx, settings); err != nil {
		return err
	}
	defer s.claim.release()

	logFile := openLog(s.dir)
	defer logFile.Close()
	var logTo io.Writer = logFile
	if echo != nil {
		logTo = io.MultiWriter(echo, logFile)
	}
	s.log = slog.New(slog.NewTextHandler(logTo, nil))
	defer func() {
		if err != nil {
			slog.New(slog.NewTextHandler(logFile, nil)).Error("failed", "error", err) // The caller tells the terminal.
		}
	}()

	storing := store.Options{MaxSize: s.maxSize, MaxImported: s.memory / 16, Logger: s.log, BodyOf: engine.DataOf}
	if s.store, err = store.Open(s.dir, storing); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.state, err = state.Open(s.dir, s.log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.state.Close()) }()
	options := engine.Options{
		Dir: s.dir, Store: s.store, State: s.state, Log: s.log, Optimizer: s.optimizer, Identity: s.build.identity,
		Workers: s.workers, JobTimeout: s.jobTimeout, TeamWait: s.remoteWait, Memory: s.memory,
	}
	if canIsolate() {
		options.Isolated = s.optimizeIsolated
	}
	s.engine = engine.New(options)
	defer s.closeEngine()
	if s.shelf, err = shelf.Open(s.dir, s.maxSize/16); err != nil {
		s.log.Warn("there is no shelf, so spvd-cc will ask for each hit", "error", err)
	}
	defer s.shelf.Close()
	s.compiler = service.New(s.engine, s.log, s.shelf, workerProgram(), s.workers)
	defer s.compiler.Close()
	if s.ownTeam, err = s.engine.Team(s.remote, client.TeamVariables(s.remote)); err != nil {
		return err
	}
	return s.run(ctx)
}

// run answers requests until the daemon has a reason to stop, and then lets them finish.
func (s *server) run(ctx context.Context) error {
	listener, err := s.claim.listen()
	if err != nil {
		return err
	}
	s.log.Info("listening", "socket", s.claim.socket, "pid", os.Getpid(), "optimizer", s.build.identity, "workers", s.workers)
	s.startWatches()
	requests, abort := context.WithCancel(context.Background())
	defer abort()
	web := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext:       withConn,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	go func() { s.stop(web.Serve(listener)) }()

	s.keepHouse(ctx)
	s.log.Info("stopping", "reason", context.Cause(s.stopping))
	s.watches.Close()
	grace, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close() // Their clients try again elsewhere.
	}
	return nil
}

// stop begins the shutdown. When it returns, new clients no longer find this daemon.
func (s *server) stop(reason error) {
	s.claim.unlinkSocket()
	s.beginStop(reason)
}

// keepHouse returns when the daemon is to stop.
func (s *server) keepHouse(ctx context.Context) {
	s.activity.hold()() // Idle time counts from now.
	checks, saves := time.Tick(time.Second), time.Tick(time.Minute)
	for s.stopping.Err() == nil {
		select {
		case <-s.stopping.Done():
		case <-ctx.Done():
			s.stop(context.Cause(ctx))
		case <-saves:
			s.engine.SaveHistory()
		case <-checks:
			if s.catchUp(); !s.claim.stands() {
				s.stop(errors.New("its folder or socket was removed"))
			} else if s.idleTimeout > 0 && s.activity.idleFor() >= s.idleTimeout {
				s.stop(errors.New("idle"))
			}
		}
	}
}

// catchUp counts the hits that spvd-cc has had without asking. They are activity too.
func (s *server) catchUp() {
	if s.shelf.Collect() {
		s.activity.hold()()
	}
}

func (s *server) closeEngine() {
	ctx, cancel := context.WithTimeout(context.Background(), uploadGrace)
	defer cancel()
	s.losses = s.engine.Close(ctx)
}

// activity tells how long the daemon has had nothing to do.
type activity struct {
	mu    sync.Mutex
	holds int
	last  time.Time
}

// hold keeps the daemon from counting as idle until release is called.
func (a *activity) hold() (release func()) {
	a.add(1)
	return func() { a.add(-1) }
}

func (a *activity) add(holds int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.holds += holds
	a.last = time.Now()
}

func (a *activity) idleFor() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.holds > 0 {
		return 0
	}
	return time.Since(a.last)
}
