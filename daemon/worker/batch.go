package worker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// batch keeps a glslc resident that has no library to load, as the Vulkan SDK's.
//
// "glslc -c" compiles its inputs in turn, and sets its symbols up once. Here the
// inputs are named pipes in a private folder, each fed when there is a unit. That
// glslc opens the next pipe shows that it is done with the one before.
type batch struct {
	folder string
	ending string // Of the inputs, from which glslc may take the stage.
	child  atomic.Pointer[os.Process]
	count  int
	pipe   *os.File // The input that glslc is waiting for.
}

const messagesFile = "messages"

func (b *batch) start(u *compile.Unit) (compiler, error) {
	c := u.Command
	if b.ending = path.Ext(c.Source); compile.GlslcStage(strings.TrimPrefix(b.ending, ".")) == "" {
		b.ending = ".glsl"
	}
	args := []string{"-c", "-MD"}
	for _, option := range c.Options {
		if option[0] != compile.Late {
			args = append(args, option...)
		}
	}
	args = append(args, "-x", map[bool]string{false: "glsl", true: "hlsl"}[c.HLSL])
	if c.Stage != "" {
		args = append(args, "-fshader-stage="+c.Stage)
	}
	for i := range compile.WorkerLife + 1 {
		args = append(args, b.input(i))
	}
	messages, err := os.OpenFile(b.in(messagesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer messages.Close()
	glslc := exec.Command(u.Compiler.Files[0].Path, args...)
	glslc.Dir, glslc.Stdout, glslc.Stderr = b.folder, messages, messages
	compile.EndWithParent(glslc)
	if err = makePipe(b.in(b.input(0))); err == nil {
		err = glslc.Start()
	}
	if err != nil {
		return nil, err
	}
	b.child.Store(glslc.Process)
	go func() {
		_ = glslc.Wait()
		b.stop()
		os.Exit(1) // The daemon takes it for the crash that it is.
	}()
	b.pipe, err = os.OpenFile(b.in(b.input(0)), os.O_WRONLY, 0)
	return b.compile, err
}

func (b *batch) stop() {
	if child := b.child.Load(); child != nil {
		_ = child.Kill()
	}
	_ = os.RemoveAll(b.folder)
}

func (b *batch) input(i int) string    { return "spvd-source-" + strconv.Itoa(i) + b.ending }
func (b *batch) in(name string) string { return filepath.Join(b.folder, name) }

func (b *batch) compile(u *compile.Unit) (*compile.Answer, error) {
	copies, ok := copyTree(u)
	if !ok {
		return unsure, nil
	}
	input := b.input(b.count)
	defer b.tidy()
	if err := b.feed(copies); err != nil {
		fmt.Fprintln(os.Stderr, err) // That spoils the answer, and the daemon ends this process.
		return unsure, nil
	}

	messages, err := os.ReadFile(b.in(messagesFile))
	if err = errors.Join(err, os.Truncate(b.in(messagesFile), 0)); err != nil {
		return nil, err
	}
	var module, depfile []byte
	for _, output := range []string{input + ".spv", strings.TrimSuffix(input, b.ending) + ".spv"} {
		if content, _ := os.ReadFile(b.in(output)); len(content) > 0 { // A failure writes none.
			module = content
			depfile, _ = os.ReadFile(b.in(output + ".d"))
		}
	}
	if module == nil && (copies.cut || strings.Contains(string(messages), "glslc: ")) {
		return unsure, nil
	}
	return conclude(module, copies.restoreNames(string(messages), input), copies.routesIn(string(depfile))), nil
}

// feed has glslc compile the copies, and returns when it has.
func (b *batch) feed(copies *copies) (err error) {
	for i, include := range copies.files[1:] {
		if err := os.WriteFile(b.in(copyName(i+1)), include.text, 0o600); err != nil {
			return err
		}
	}
	b.count++
	next := b.in(b.input(b.count))
	if err = makePipe(next); err == nil {
		_, err = b.pipe.Write(copies.files[0].text)
	}
	if err = errors.Join(err, b.pipe.Close()); err == nil {
		b.pipe, err = os.OpenFile(next, os.O_WRONLY, 0)
	}
	return err
}

// tidy removes the files of a compile, and the name of the pipe that is open.
func (b *batch) tidy() {
	entries, _ := os.ReadDir(b.folder)
	for _, entry := range entries {
		if entry.Name() != messagesFile {
			_ = os.Remove(b.in(entry.Name()))
		}
	}
}
