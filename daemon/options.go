package daemon

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/store"
)

const (
	minMaxSize = 64 << 10
	maxWorkers = 1024
)

// options are the user's settings, parsed.
type options struct {
	dir         string
	maxSize     int64
	remote      string
	remoteWait  time.Duration
	workers     int
	jobTimeout  time.Duration // Zero for none.
	idleTimeout time.Duration // Zero for none.
}

// CheckSettings returns the error that Serve would for a value that it cannot use.
func CheckSettings(settings *client.Settings) error {
	_, err := readOptions(settings)
	return err
}

func readOptions(settings *client.Settings) (options, error) {
	o := options{dir: settings.Dir.Value, remoteWait: engine.AutoWait, workers: runtime.GOMAXPROCS(0)}
	var err error
	read(settings.MaxSize, &o.maxSize, parseSize, &err)
	read(settings.JobTimeout, &o.jobTimeout, parseDuration, &err)
	read(settings.IdleTimeout, &o.idleTimeout, parseDuration, &err)
	read(settings.Remote, &o.remote, parseRemote, &err)
	read(settings.Verify, new(bool), parseSwitch, &err) // Clients act on these two.
	read(settings.Disable, new(bool), parseSwitch, &err)
	if settings.RemoteWait.Value != "auto" {
		read(settings.RemoteWait, &o.remoteWait, parseDuration, &err)
	}
	if settings.Workers.Value != "auto" {
		read(settings.Workers, &o.workers, parseWorkers, &err)
	}
	return o, err
}

// read parses a setting into value, unless an earlier one has failed.
func read[T any](setting client.Setting, value *T, parse func(string) (T, error), err *error) {
	if *err != nil {
		return
	}
	if *value, *err = parse(setting.Value); *err != nil {
		*err = fmt.Errorf("%s (from %s): %w", setting.Name, setting.Source, *err)
	}
}

// quoted shows a wrong value only if it is too plain to be a URL with a password, put in the wrong setting.
func quoted(text string) string {
	if strings.ContainsAny(text, ":@=/%") {
		return "the value"
	}
	return strconv.Quote(text)
}

func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 {
		return 0, fmt.Errorf("%s is not a size such as 20MB or 5GiB", quoted(text))
	} else if size < minMaxSize {
		return 0, fmt.Errorf("%s is less than the smallest size, %s", quoted(text), humanize.IBytes(minMaxSize))
	}
	return int64(size), nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%s is not a time such as 500ms, 2s or 10m", quoted(text))
	}
	return duration, nil
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(text, "false"))
	if err != nil {
		return false, fmt.Errorf("%s is neither true nor false", quoted(text))
	}
	return on, nil
}

func parseWorkers(text string) (int, error) {
	workers, err := strconv.Atoi(text)
	if err != nil || workers < 1 || workers > maxWorkers {
		return 0, fmt.Errorf("%s is not a number from 1 to %d", quoted(text), maxWorkers)
	}
	return workers, nil
}

func parseRemote(url string) (string, error) {
	if url == "" {
		return "", nil
	}
	_, err := store.TeamName(url)
	return url, err
}
