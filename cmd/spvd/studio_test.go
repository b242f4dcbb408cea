package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
)

// studio is a desk with a folder of shaders, for tests of hot reload.
type studio struct {
	*desk
	src, out string
}

const studioPatience = time.Minute

func newStudio(t testing.TB) *studio {
	s := &studio{desk: newDesk(t)}
	s.src, s.out = filepath.Join(s.work, "src"), filepath.Join(s.work, "out")
	s.must(os.Mkdir(s.src, 0o777))
	return s
}

func (s *studio) watch() { s.run("spvd", "watch", "src", "--out", "out", "--detach") }

// spawn starts a program, and returns the lines that it writes to either stream.
func (s *studio) spawn(program string, args ...string) (*exec.Cmd, <-chan string) {
	cmd := s.command(program, args...)
	output, input, err := os.Pipe()
	s.must(err)
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	s.must(cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() })
	lines := make(chan string, 1000)
	go func() {
		defer close(lines)
		defer output.Close()
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return cmd, lines
}

// awaitLine passes over lines until one starts with prefix.
func (s *studio) awaitLine(lines <-chan string, prefix string) {
	s.Helper()
	for {
		line := receiveSoon(s, lines)
		if strings.HasPrefix(line, prefix) {
			return
		}
		s.Log(line)
	}
}

func receiveSoon[T any](s *studio, from <-chan T) (value T) {
	s.Helper()
	select {
	case value, open := <-from:
		if open {
			return value
		}
		s.Fatal("the stream has ended")
	case <-time.After(studioPatience):
		s.Fatal("nothing came")
	}
	return value
}

func (s *studio) subscribe(root string) <-chan client.Event {
	events, err := s.daemon.Events(s.Context(), root)
	s.must(err)
	channel := make(chan client.Event, 1<<17)
	go func() {
		for event := range events {
			channel <- event
		}
	}()
	return channel
}

func (s *studio) expect(events <-chan client.Event, kind client.EventType, path string) client.Event {
	s.Helper()
	event := receiveSoon(s, events)
	if event.Type != kind || event.Path != path {
		s.Fatalf("got %+v, want %s %s", event, kind, path)
	}
	return event
}

// shader returns a small fragment shader that writes serial to an output.
func (s *studio) shader(serial, location int) []byte {
	module, err := asm.Assemble(fmt.Appendf(nil, `
		OpCapability Shader
		OpMemoryModel Logical GLSL450
		OpEntryPoint Fragment %%main "main" %%out
		OpExecutionMode %%main OriginUpperLeft
		OpDecorate %%out Location %d
		%%void = OpTypeVoid
		%%function = OpTypeFunction %%void
		%%int = OpTypeInt 32 1
		%%pointer = OpTypePointer Output %%int
		%%out = OpVariable %%pointer Output
		%%one = OpConstant %%int 1
		%%serial = OpConstant %%int %d
		%%main = OpFunction %%void None %%function
		%%entry = OpLabel
		%%sum = OpIAdd %%int %%serial %%one
		OpStore %%out %%sum
		OpReturn
		OpFunctionEnd`, location, serial))
	s.must(err)
	return module
}

func (s *studio) optimized(module []byte, flags ...string) []byte {
	config, err := opt.ParseFlags(flags...)
	s.must(err)
	result, err := opt.Optimize(s.Context(), module, config)
	s.must(err)
	return result.Module
}

// save writes a source in place and in two pieces, as compilers do.
func (s *studio) save(name string, content []byte) {
	s.Helper()
	path := filepath.Join(s.src, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o777))
	file, err := os.Create(path)
	s.must(err)
	half := len(content) / 8 * 4
	_, firstErr := file.Write(content[:half])
	_, secondErr := file.Write(content[half:])
	s.must(errors.Join(firstErr, secondErr, file.Close()))
}

func (s *studio) absolute(path string) string {
	path, err := filepath.Abs(path)
	s.must(err)
	return path
}
