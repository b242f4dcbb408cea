package resident

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile"
)

// hangLimit is how long a worker may take for one unit. A slower shader is left to the real program.
const hangLimit = 10 * time.Second

// process is a running spvd-worker. It ends when its input does, and so never outlives the daemon.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  io.ReadCloser
	scratch string // Its own folder, if it needs one.
}

func startProcess(program, way string, compiler *compile.Compiler) (_ *process, err error) {
	p := &process{command: exec.Command(files.StandIn(program), way)}
	// glslang frees and takes megabytes for each shader, which glibc would hand back to the kernel each time.
	p.command.Env = slices.Concat(compiler.Loader, []string{"MALLOC_TRIM_THRESHOLD_=33554432", "MALLOC_TOP_PAD_=4194304", "MALLOC_MMAP_THRESHOLD_=4194304"})
	if way == compile.ByPipes {
		if p.scratch, err = os.MkdirTemp("", "spvd-worker-"); err != nil {
			return nil, err
		}
		p.command.Args = append(p.command.Args, p.scratch)
	}
	if p.input, err = p.command.StdinPipe(); err == nil {
		p.output, err = p.command.StdoutPipe()
	}
	if err == nil {
		p.command.Stderr = p.command.Stdout
		widen(p.input)
		compile.EndWithParent(p.command)
		err = p.command.Start()
	}
	if err != nil {
		_ = os.RemoveAll(p.scratch)
		return nil, err
	}
	return p, nil
}

// exchange has one unit compiled. After an error the process is of no more use.
func (p *process) exchange(u *compile.Unit) (*compile.Answer, error) {
	watchdog := time.AfterFunc(hangLimit, func() { _ = p.command.Process.Kill() })
	var answer compile.Answer
	err := compile.WriteFrame(p.input, &compile.Query{Unit: u})
	if err == nil {
		err = compile.ReadFrame(p.output, &answer)
	}
	if !watchdog.Stop() {
		return nil, errors.New("it hung")
	} else if errors.Is(err, io.EOF) {
		return nil, errors.New("it ended")
	}
	return &answer, err
}

// stop gives the process a moment to end its own child.
func (p *process) stop() {
	_ = p.input.Close()
	impatience := time.AfterFunc(time.Second, func() { _ = p.command.Process.Kill() })
	_ = p.command.Wait()
	impatience.Stop()
	_ = os.RemoveAll(p.scratch)
}
