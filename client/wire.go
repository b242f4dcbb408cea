package client

import "time"

// Job asks for one module to be optimized.
type Job struct {
	Path   string   `json:"path,omitempty"` // The absolute path that Explain will know it by, if any.
	Flags  []string `json:"flags"`          // spirv-opt's optimizer flags, with any value after "=".
	Module []byte   `json:"-"`
}

// Result is an optimized module.
type Result struct {
	Cache    Outcome  `json:"cache,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Module   []byte   `json:"-"`

	Took time.Duration `json:"took,omitempty"` // What optimizing took, for a miss in a batch.
}

// Outcome tells where a result came from.
type Outcome string

// The values of the header Spvd-Cache.
const (
	Hit       Outcome = "hit"    // From the local store, or from an equal request in progress.
	RemoteHit Outcome = "remote" // From the team tier.
	Miss      Outcome = "miss"   // From the optimizer or the compiler.

	Bypassed Outcome = "bypassed" // Only in an Explanation: the real compiler ran, uncached.
)

// Error is the daemon's refusal of a request.
type Error struct {
	Status  int    `json:"-"` // The HTTP status.
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Status describes a running daemon.
type Status struct {
	PID       int       `json:"pid"`
	Socket    string    `json:"socket"`
	Dir       string    `json:"dir"`
	Program   string    `json:"program"`
	Optimizer string    `json:"optimizer"` // The build's identity, which is part of every key.
	Remote    string    `json:"remote"`    // The team tiers in use, without credentials.
	Started   time.Time `json:"started"`
	Workers   int       `json:"workers"`
	Running   int       `json:"running"` // Jobs on a worker.
	Queued    int       `json:"queued"`  // Jobs waiting for one.

	Watches []WatchStatus `json:"watches"`

	Memory   int64    `json:"memory"`             // The limit in bytes that the daemon keeps to.
	Problems []string `json:"problems,omitempty"` // As in Stats.
}

// Counters add up requests.
type Counters struct {
	Hits            int64   `json:"hits"`
	RemoteHits      int64   `json:"remote_hits"`
	Misses          int64   `json:"misses"`
	Failures        int64   `json:"failures"`
	OptimizeSeconds float64 `json:"optimize_seconds"`
	SavedSeconds    float64 `json:"saved_seconds"` // What the hits took when they were computed.

	CompileHits       int64            `json:"compile_hits"`
	CompileRemoteHits int64            `json:"compile_remote_hits"`
	CompileMisses     int64            `json:"compile_misses"`
	CompileFailures   int64            `json:"compile_failures"`
	CompileBypassed   int64            `json:"compile_bypassed"`         // Calls that ran the real program uncached,
	BypassReasons     map[string]int64 `json:"bypass_reasons,omitempty"` // and why.
	CompileSeconds    float64          `json:"compile_seconds"`
}

// Stats are the size of the cache and the counters since the daemon started.
type Stats struct {
	Counters
	Lifetime      Counters `json:"lifetime"` // Of all the daemons that this cache has had.
	Entries       int64    `json:"entries"`
	Bytes         int64    `json:"bytes"`
	MaxBytes      int64    `json:"max_bytes"`
	Evictions     int64    `json:"evictions"`
	RemoteErrors  int64    `json:"remote_errors"`
	RemoteSeconds float64  `json:"remote_seconds"`
	RemoteUploads int64    `json:"remote_uploads"`
	RemoteProblem string   `json:"remote_problem,omitempty"` // Why the team tier counts as down, if it does.
	RemoteDropped int64    `json:"remote_dropped"`           // Results that were not uploaded.

	Problems []string `json:"problems,omitempty"` // Trouble with the cache, a line each. None of it fails a build.
}

// Explanation describes the last request for a file.
type Explanation struct {
	Path        string       `json:"path"`
	Step        string       `json:"step"` // "compile" or "optimize".
	Time        time.Time    `json:"time"`
	Flags       []string     `json:"flags"`
	Cache       Outcome      `json:"cache,omitempty"` // Empty if the request failed.
	Reason      string       `json:"reason"`
	BytesBefore int          `json:"bytes_before"`
	BytesAfter  int          `json:"bytes_after"`
	Passes      []PassEffect `json:"passes"` // Empty once the result has left the cache.

	Then *Explanation `json:"then,omitempty"` // The optimization that followed a compile.
}

// PassEffect is what all runs of one pass did to a module.
type PassEffect struct {
	Name    string `json:"name"`
	Removed int    `json:"removed"` // Instructions removed, less those added.
}

// CacheReport is the outcome of verifying, trimming, clearing or importing.
type CacheReport struct {
	Entries    int64 `json:"entries"` // Kept, or imported.
	Removed    int64 `json:"removed"`
	SizeBefore int64 `json:"size_before"` // Of the store's file, in bytes.
	SizeAfter  int64 `json:"size_after"`
}
