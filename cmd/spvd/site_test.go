//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// site is a user's machine in small: a working folder, a cache, and modules whose right results are known.
type site struct {
	testing.TB
	work, cache string
	env         []string
	want        [][]byte // What -O makes of each module.
}

// newSite writes so many different modules to the folder "in".
func newSite(t testing.TB, modules int) *site {
	s := &site{TB: t, work: t.TempDir()}
	s.useCache(filepath.Join(s.work, "cache"))
	s.must(os.Mkdir(s.path("in"), 0o777))
	s.must(os.Mkdir(s.path("out"), 0o777))
	sources, _ := filepath.Glob(filepath.Join(samples, "*.spv"))
	config, _ := opt.ParseFlags("-O")
	for i := range modules {
		module := s.read(sources[i%len(sources)])
		binary.LittleEndian.PutUint16(module[8:], uint16(i)) // The version of its compiler.
		result, err := opt.Optimize(t.Context(), module, config)
		s.must(err)
		s.want = append(s.want, result.Module)
		s.must(os.WriteFile(s.module("in", i), module, 0o666))
	}
	return s
}

func (s *site) useCache(dir string) {
	s.cache = dir
	s.Cleanup(func() { s.must(clientFor(dir).Stop(context.Background())) })
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) read(path string) []byte {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return data
}

func (s *site) path(name string) string { return filepath.Join(s.work, name) }

func (s *site) module(folder string, i int) string {
	return filepath.Join(s.work, folder, fmt.Sprintf("%d.spv", i))
}

func (s *site) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = s.work
	command.Env = append(append(command.Environ(), "SPVD_DIR="+s.cache), s.env...)
	return command
}

// run returns all that a program prints, and fails the test if the program fails.
func (s *site) run(program string, arguments ...string) string {
	s.Helper()
	output, err := s.command(program, arguments...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
	return string(output)
}

// optimize returns the warning, if any, of a thin client that must give the right bytes. Any goroutine may call it.
func (s *site) optimize(program string, i int) string {
	s.Helper()
	command := s.command(program, "-O", s.module("in", i), "-o", "-")
	var stderr strings.Builder
	command.Stderr = &stderr
	if got, err := command.Output(); err != nil || !bytes.Equal(got, s.want[i]) || strings.Count(stderr.String(), "\n") > 1 {
		s.Errorf("module %d: %v, right bytes: %v, messages:\n%s", i, err, bytes.Equal(got, s.want[i]), &stderr)
	}
	return stderr.String()
}

// expectWarning is optimize with a warning that holds want, or with none for "".
func (s *site) expectWarning(program string, i int, want string) {
	s.Helper()
	if got := s.optimize(program, i); !strings.Contains(got, want) || want == "" && got != "" {
		s.Errorf("module %d: got the warning %q, want %q", i, got, want)
	}
}

// build returns the messages of a "spvd build" that must give the right bytes. Any goroutine may call it.
func (s *site) build() string {
	s.Helper()
	output, err := s.command("spvd", "build", "in", "--out", "out").CombinedOutput()
	if err != nil {
		s.Errorf("build: %v\n%s", err, output)
	}
	for i, want := range s.want {
		if got, _ := os.ReadFile(s.module("out", i)); !bytes.Equal(got, want) {
			s.Errorf("build: module %d is wrong", i)
		}
		os.Remove(s.module("out", i))
	}
	return string(output)
}

func (s *site) pid() int {
	s.Helper()
	status, err := clientFor(s.cache).Status(s.Context())
	s.must(err)
	return status.PID
}

func (s *site) stats() *client.Stats {
	s.Helper()
	stats, err := clientFor(s.cache).Stats(s.Context())
	s.must(err)
	return stats
}

func (s *site) waitUntil(what string, condition func() bool) {
	s.Helper()
	for began := time.Now(); !condition(); time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

// need skips the test unless the programs are installed, which they must be in CI.
func (s *site) need(programs ...string) {
	s.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			s.Fatal(err)
		} else if err != nil {
			s.Skip(err)
		}
	}
}

// install copies both programs to a folder, and returns the thin client there. The
// build is told from others by the given suffix, and was made at the given time.
func (s *site) install(folder, suffix string, made time.Time) string {
	s.must(os.MkdirAll(s.path(folder), 0o777))
	// Another process writes the files. A child of this one could inherit them open, and make them "busy".
	s.run("sh", "-c", `rm -f "$1"/* && cp "$(command -v spvd)" "$(command -v spvd-opt)" "$1" && printf %s "$2" >>"$1/spvd"`,
		"sh", folder, suffix)
	s.must(os.Chtimes(s.path(folder+"/spvd"), made, made))
	return s.path(folder + "/spvd-opt")
}
