package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files/systest"
)

const samples = "../../docs/samples"

// TestMain puts this test binary on the PATH as spvd, with the real spvd-opt, spvd-cc and spvd-worker beside it.
func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"spvd": main})
}

type suite struct{ *testing.M }

func (s suite) Run() int {
	if output, err := buildOtherPrograms(); err != nil {
		fmt.Fprintf(os.Stderr, "building the other programs: %v\n%s", err, output)
		return 1
	}
	// No test may see the user's settings.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SPVD_") && name != "SPVD_REFERENCE" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("SPVD_CONFIG", os.DevNull)
	return s.M.Run()
}

func buildOtherPrograms() ([]byte, error) {
	spvd, err := exec.LookPath("spvd")
	if err != nil {
		return nil, err
	}
	if built := os.Getenv("SPVD_TEST_PROGRAMS"); built != "" { // Where the tests run without Go, as under Wine.
		return nil, os.CopyFS(filepath.Dir(spvd), os.DirFS(built))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Dir(spvd), "../spvd-opt", "../spvd-cc", "../spvd-worker")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	return build.CombinedOutput()
}

// TestScripts runs each script with a cache of its own and a copy of the samples in "samples".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			dir := filepath.Join(env.WorkDir, "cache")
			env.Values[testKey{}] = env.T()
			env.Setenv("SPVD_DIR", dir)
			env.Setenv("SPVD_CONFIG", filepath.Join(env.WorkDir, "config.toml"))
			env.Defer(func() {
				if err := clientFor(dir).Stop(context.Background()); err != nil {
					t.Errorf("stopping the daemon: %v", err)
				}
			})
			return os.CopyFS(filepath.Join(env.WorkDir, "samples"), os.DirFS(samples))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "needs": needs},
	})
}

// exits is the script command "exits CODE PROGRAM ARGS...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// needs is the script command "needs PROGRAM...". It ends the script if one is missing, which in CI is a failure.
func needs(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && systest.UnderWine() {
			ts.Value(testKey{}).(testscript.T).Skip("Wine cannot start the host's programs, and has no build of its own of " + program)
		} else if err != nil && os.Getenv("CI") == "true" {
			ts.Fatalf("needs %s", program)
		} else if err != nil {
			ts.Value(testKey{}).(testscript.T).Skip("needs " + program)
		}
	}
}

type testKey struct{}

// clientFor returns a client that starts no daemon.
func clientFor(dir string) *client.Client {
	return &client.Client{Settings: &client.Settings{Dir: client.Setting{Value: dir}}}
}
