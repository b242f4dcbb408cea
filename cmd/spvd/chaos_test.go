//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	chaosRounds  = flag.Int("chaos.rounds", 10, "kills of the daemon, and damaged stores")
	chaosClients = flag.Int("chaos.clients", 8, "thin clients at once")
	chaosSeed    = flag.Uint64("chaos.seed", 1, "seed of the moments and the damage")
)

// keepBusy runs thin clients and builds, each of which must give the right bytes, until
// stop is called. That returns their number, and how many did without the daemon.
func (s *site) keepBusy(thinClients int) (stop func() (runs, warned int64)) {
	var done atomic.Bool
	var runs, warned atomic.Int64
	var clients sync.WaitGroup
	loop := func(run func() string) {
		clients.Go(func() {
			for !done.Load() && !s.Failed() {
				if strings.Contains(run(), "warning") {
					warned.Add(1)
				}
				runs.Add(1)
			}
		})
	}
	loop(s.build)
	for i := range thinClients {
		random := rand.New(rand.NewPCG(*chaosSeed, uint64(i)))
		loop(func() string { return s.optimize("spvd-opt", random.IntN(len(s.want))) })
	}
	stop = func() (int64, int64) {
		done.Store(true)
		clients.Wait()
		return runs.Load(), warned.Load()
	}
	s.Cleanup(func() { stop() })
	return stop
}

func TestChaosKilledDaemonFailsNoClient(t *testing.T) {
	s := newSite(t, 200)
	s.env = []string{"SPVD_MAX_SIZE=300KB"} // Too small for them all, so that it never stops writing.
	stop := s.keepBusy(*chaosClients)
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	killed := 0
	for round := 0; round < *chaosRounds && !t.Failed(); round++ {
		// The pid appears before the store is opened, so some kills hit a daemon that is starting.
		s.waitUntil("there is a new daemon", func() bool {
			text, _ := os.ReadFile(filepath.Join(s.cache, "daemon.pid"))
			var pid int
			if _, err := fmt.Sscan(string(text), &pid); err != nil || pid == killed {
				return false
			}
			killed = pid
			return true
		})
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(10))) * time.Millisecond)
		s.must(syscall.Kill(killed, syscall.SIGKILL))
	}
	runs, warned := stop()
	t.Logf("%d kills; %d runs, %d of them without the daemon", *chaosRounds, runs, warned)
}

func TestChaosDamagedStoreGivesNoWrongByte(t *testing.T) {
	s := newSite(t, 40)
	s.build()
	s.run("spvd", "stop")
	path := filepath.Join(s.cache, "cache.db")
	whole := s.read(path)
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	noticed := 0
	for range *chaosRounds {
		s.must(os.WriteFile(path, damage(random, whole), 0o600))
		var clients sync.WaitGroup
		for range 4 {
			i := random.IntN(len(s.want))
			clients.Go(func() { s.optimize("spvd-opt", i) })
		}
		s.build()
		clients.Wait()
		if s.stats().Misses > 0 {
			noticed++
		}
		s.run("spvd", "stop")
	}
	if t.Logf("%d of %d damaged stores lost entries", noticed, *chaosRounds); noticed == 0 {
		t.Error("the damage never hit anything")
	}
}

func damage(random *rand.Rand, whole []byte) []byte {
	file := bytes.Clone(whole)
	used := len(bytes.TrimRight(file, "\x00"))
	at := random.IntN(used)
	switch random.IntN(4) {
	case 0:
		return file[:at]
	case 1:
		clear(file[at:min(at+8192, len(file))])
	case 2:
		for range 1 + random.IntN(50) {
			file[random.IntN(used)] ^= 1 << random.IntN(8)
		}
	case 3: // The heads of pages hold the structure.
		for range 1 + random.IntN(5) {
			file[random.IntN(used)&^4095+random.IntN(64)] = byte(random.Uint32())
		}
	}
	return file
}

func TestMaintenanceWhileBuildsRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, 60)
	s.build()
	stop := s.keepBusy(2)
	for range 2 {
		s.run("spvd", "cache", "verify")
		s.run("spvd", "cache", "export", "all")
		s.run("spvd", "cache", "trim", "50KB")
		s.run("spvd", "cache", "clear")
		s.run("spvd", "cache", "import", "all")
	}
	if _, warned := stop(); warned > 0 {
		t.Errorf("%d clients did without the daemon", warned)
	}
}
