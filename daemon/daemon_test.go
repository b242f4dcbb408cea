package daemon

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/spvd/spvd/client"
)

func TestIdleDaemonExitsOnlyOnceItsWorkIsDone(t *testing.T) {
	d, p := startPuppet(t, map[string]string{"idle_timeout": "1s"})
	done := d.ask(t.Context(), "wait")
	d.waitForLoad(t, 1, 0)
	if idle := d.activity.idleFor(); idle != 0 {
		t.Errorf("idle for %v in the middle of a job", idle)
	}
	close(p.proceed)
	if err := errors.Join(<-done, <-d.exited); err != nil {
		t.Fatal(err)
	}
	if _, err := d.client.Status(t.Context()); !errors.Is(err, client.ErrNotRunning) {
		t.Errorf("status gave %v", err)
	}
}

func TestSecondDaemonLeavesTheFirstAlone(t *testing.T) {
	d := startDaemon(t, nil, nil)
	if err := Serve(t.Context(), d.client.Settings, nil); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("the second daemon gave %v", err)
	}
	d.mustOptimize(t, client.Job{Module: readSample(t, "mesh.vert")}, client.Miss)
}

func TestFolderInUseOnAnotherHostIsLeftAlone(t *testing.T) {
	settings := client.DefaultSettings()
	settings.Dir.Value = t.TempDir()
	held, err := claimFolder(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	defer held.release()
	if err := os.WriteFile(held.pidPath, []byte("12345 elsewhere\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Serve(t.Context(), settings, nil); err == nil || !strings.Contains(err.Error(), "in use on the host elsewhere") {
		t.Errorf("got %v", err)
	}
}

func TestDaemonOfADeletedFolderSparesItsSuccessor(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete a folder that is in use")
	}
	old := startDaemon(t, nil, nil)
	if err := os.RemoveAll(old.dir); err != nil {
		t.Fatal(err)
	}
	successor := startDaemon(t, nil, map[string]string{"dir": old.dir})
	<-old.exited
	successor.mustOptimize(t, client.Job{Module: readSample(t, "mesh.vert")}, client.Miss)
}

func TestStopLetsARunningJobFinish(t *testing.T) {
	d, p := startPuppet(t, nil)
	done := d.ask(t.Context(), "wait")
	<-p.started
	go func() {
		<-d.stopping.Done()
		close(p.proceed)
	}()
	if err := errors.Join(d.client.Stop(t.Context()), <-done); err != nil {
		t.Fatal(err)
	}
	next, _ := startPuppet(t, map[string]string{"dir": d.dir})
	next.mustOptimize(t, order("wait"), client.Hit)
}
