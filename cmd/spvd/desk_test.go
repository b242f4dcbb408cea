package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files/systest"
)

// desk is a user's machine in small: a working folder, and a cache with a daemon of its own.
type desk struct {
	testing.TB
	work, cache string
	env         []string
	daemon      *client.Client
}

func newDesk(t testing.TB) *desk {
	d := &desk{TB: t}
	var err error
	d.work, err = filepath.EvalSymlinks(t.TempDir())
	d.must(err)
	d.useCache(filepath.Join(d.work, "cache"))
	return d
}

func (d *desk) useCache(dir string) {
	daemon := clientFor(dir)
	daemon.Program = client.FindProgram()
	d.cache, d.daemon = dir, daemon
	d.Cleanup(func() { d.must(daemon.Stop(context.Background())) })
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// need skips the test unless the programs are installed.
func (d *desk) need(programs ...string) {
	d.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			d.lacks(program)
		}
	}
}

// lacks skips the test for want of something, which in CI must be there.
func (d *desk) lacks(what string) {
	d.Helper()
	systest.NotUnderWine(d, "cannot start the host's programs, and has no build of its own of "+what)
	if os.Getenv("CI") == "true" {
		d.Fatalf("needs %s", what)
	}
	d.Skipf("needs %s", what)
}

func (d *desk) command(program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(d.Context(), program, arguments...)
	command.Dir = d.work
	command.Env = append(append(command.Environ(), "SPVD_DIR="+d.cache), d.env...)
	return command
}

// run returns all that a program prints, and fails the test if the program fails.
func (d *desk) run(program string, arguments ...string) string {
	d.Helper()
	output, err := d.command(program, arguments...).CombinedOutput()
	if err != nil {
		d.Fatalf("%s %q: %v\n%s", program, arguments, err, output)
	}
	return string(output)
}

// fails returns all that a program prints, and fails the test unless the program fails.
func (d *desk) fails(program string, arguments ...string) string {
	d.Helper()
	output, err := d.command(program, arguments...).CombinedOutput()
	if err == nil {
		d.Fatalf("%s %q has not failed:\n%s", program, arguments, output)
	}
	return string(output)
}

func (d *desk) path(name string) string { return filepath.Join(d.work, name) }

// tree returns the content of each file below some folders, by its name from the working folder. Links are not followed.
func (d *desk) tree(folders ...string) map[string]string {
	tree := map[string]string{}
	for _, folder := range folders {
		d.must(filepath.WalkDir(d.path(folder), func(path string, entry os.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			tree[path[len(d.work)+1:]] = string(content)
			return err
		}))
	}
	return tree
}

func (d *desk) pid() int {
	d.Helper()
	status, err := d.daemon.Status(d.Context())
	d.must(err)
	return status.PID
}

func (d *desk) killDaemon() {
	process, err := os.FindProcess(d.pid())
	d.must(err)
	d.must(process.Kill())
}
