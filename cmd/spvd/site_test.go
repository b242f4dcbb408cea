//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// site is a desk with modules whose right results are known.
type site struct {
	*desk
	want [][]byte // What -O makes of each module.
}

// newSite writes so many different modules to the folder "in".
func newSite(t testing.TB, modules int) *site {
	s := &site{desk: newDesk(t)}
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

func (s *site) read(path string) []byte {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return data
}

func (s *site) module(folder string, i int) string {
	return filepath.Join(s.work, folder, fmt.Sprintf("%d.spv", i))
}

// optimize returns the warning, if any, of a thin client on a terminal, which must give the right bytes. Any goroutine may call it.
func (s *site) optimize(program string, i int) string {
	s.Helper()
	command := s.command(program, "-O", s.module("in", i), "-o", "-")
	var got bytes.Buffer
	command.Stdout = &got
	shown, err := runOnTerminal(command)
	if right := bytes.Equal(got.Bytes(), s.want[i]); err != nil || !right || strings.Count(shown, "\n") > 1 {
		s.Errorf("module %d: %v, right bytes: %v, messages:\n%s", i, err, right, shown)
	}
	return shown
}

// runOnTerminal returns what command shows on standard error if that is a terminal.
func runOnTerminal(command *exec.Cmd) (string, error) {
	screen, terminal, err := pty.Open()
	if err != nil {
		return "", err
	}
	defer screen.Close()
	command.Stderr = terminal
	err = command.Start()
	terminal.Close()
	if err != nil {
		return "", err
	}
	shown, _ := io.ReadAll(screen) // It ends with an error.
	return strings.ReplaceAll(string(shown), "\r\n", "\n"), command.Wait()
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

func (s *site) stats() *client.Stats {
	s.Helper()
	stats, err := s.daemon.Stats(s.Context())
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
