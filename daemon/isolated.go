package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/opt"
)

// isolatedJob and isolatedResult go to and from "spvd serve --one-job", as JSON.
type isolatedJob struct {
	Flags  []string
	Config string // What the flags must come to.
	Module []byte
}

type isolatedResult struct {
	Result *opt.Result
	Error  string
}

// canIsolate tells whether this program is spvd, and not another that runs the daemon inside it.
func canIsolate() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && strings.TrimSuffix(info.Path, ".test") == modulePath+"/cmd/spvd"
}

// optimizeIsolated runs the optimizer in a process of its own, which is all that the module can kill.
func (s *server) optimizeIsolated(ctx context.Context, module []byte, config *opt.Config, flags []string) (*opt.Result, error) {
	image := s.build.path
	if runtime.GOOS == "linux" {
		image = "/proc/self/exe" // Still this program if an upgrade has replaced the file.
	}
	child := exec.CommandContext(ctx, image, "serve", "--one-job")
	child.Args[0] = s.build.path
	child.Env = append(child.Environ(), "GOTRACEBACK=none")
	var stdout, stderr bytes.Buffer
	child.Stdout, child.Stderr = &stdout, &stderr
	stdin, err := child.StdinPipe() // It stays open, and so tells the child that the daemon lives.
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", engine.ErrBusy, err)
	}
	_ = json.NewEncoder(stdin).Encode(isolatedJob{flags, config.String(), module}) // If the child has died, Wait says so.
	if err := child.Wait(); err != nil {
		said, _, _ := strings.Cut(stderr.String(), "\n")
		return nil, fmt.Errorf("the optimizer %w, in a process of its own (%s)", engine.ErrCrashed, cmp.Or(said, err.Error()+"; out of memory?"))
	}
	var reply isolatedResult
	if err := json.Unmarshal(stdout.Bytes(), &reply); err != nil {
		return nil, err
	} else if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Result, nil
}

// ServeOneJob is "spvd serve --one-job", with which the daemon keeps a module that might kill it at arm's length.
// It is not a promised API.
func ServeOneJob(in io.Reader, out io.Writer) error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // Linux then kills this process, and not the daemon.
	keepToMemory(engine.MemoryLimit())
	var job isolatedJob
	if err := json.NewDecoder(in).Decode(&job); err != nil {
		return err
	}
	config, err := opt.ParseFlags(job.Flags...)
	if err != nil || config.String() != job.Config {
		return errors.New("the flags are not those of the job")
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()
	var reply isolatedResult
	if reply.Result, err = opt.Optimize(ctx, job.Module, config); err != nil {
		reply.Error = err.Error()
	}
	return json.NewEncoder(out).Encode(reply)
}

// keepToMemory makes the collector work harder near the limit, rather than let the heap double.
func keepToMemory(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 4 * 3)
	}
}
