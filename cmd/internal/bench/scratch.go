package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/client"
)

// scratch is a temporary folder with a cache of its own, so that the user's cache and settings play no part.
type scratch string

func newScratch() (scratch, error) {
	dir, err := os.MkdirTemp("", "spvd-bench-")
	return scratch(dir), err
}

func (s scratch) remove() error { return errors.Join(s.dropCache(), os.RemoveAll(string(s))) }

func (s scratch) path(parts ...string) string {
	return filepath.Join(string(s), filepath.Join(parts...))
}

func (s scratch) command(ctx context.Context, program string, arguments []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SPVD_") })
	cmd.Env = append(cmd.Env, "SPVD_DIR="+s.path("cache"), "SPVD_CONFIG="+os.DevNull)
	cmd.WaitDelay = time.Second
	return cmd
}

func (s scratch) daemon() *client.Client {
	return &client.Client{Settings: &client.Settings{Dir: client.Setting{Value: s.path("cache")}}}
}

func (s scratch) counters(ctx context.Context) (client.Counters, error) {
	var stats client.Stats
	if err := s.daemon().Call(ctx, client.Request{Path: "/v1/stats", NoStart: true}, &stats); err != nil {
		return client.Counters{}, fmt.Errorf("the benchmark's own cache: %w", err)
	}
	return stats.Counters, nil
}

func (s scratch) dropCache() error {
	return errors.Join(s.daemon().Stop(context.Background()), os.RemoveAll(s.path("cache")))
}
