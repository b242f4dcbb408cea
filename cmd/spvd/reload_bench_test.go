package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt/asm"
)

// sampleWithSerial returns a sample that no cache has seen: the serial takes the place of its generator.
func (s *studio) sampleWithSerial(name string, serial int) []byte {
	module, err := os.ReadFile(filepath.Join(samples, name))
	s.must(err)
	binary.LittleEndian.PutUint32(module[8:], uint32(serial))
	return module
}

// editedSample returns the smallest sample with a new value for the first of its float constants.
func (s *studio) editedSample(serial int) []byte {
	sample := s.sampleWithSerial("tonemap.frag.spv", 0)
	text, err := asm.Disassemble(sample, asm.Options{NoHeader: true})
	s.must(err)
	value := regexp.MustCompile(`OpConstant %float (\S+)`).FindSubmatchIndex(text)[2:]
	module, err := asm.Assemble(slices.Concat(text[:value[0]], fmt.Append(nil, 1000+serial), text[value[1]:]))
	s.must(err)
	copy(module[4:8], sample[4:8]) // The version.
	return module
}

// timeEdit returns the time from the end of a write to its event.
func (s *studio) timeEdit(events <-chan client.Event, serial int) time.Duration {
	s.save("edited.spv", s.editedSample(serial))
	began := time.Now()
	for {
		if receiveSoon(s, events).Path == "edited.spv" {
			return time.Since(began)
		}
	}
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkSaveToEvent compares a reload that misses the cache with one run of spirv-opt on the same file.
func BenchmarkSaveToEvent(b *testing.B) {
	s := newStudio(b)
	s.need("spirv-opt")
	s.watch()
	events := s.subscribe("")
	var reloads, runs []time.Duration
	for serial := 0; b.Loop(); serial++ {
		reloads = append(reloads, s.timeEdit(events, serial))
		began := time.Now()
		s.run("spirv-opt", "-O", "src/edited.spv", "-o", "reference.spv")
		runs = append(runs, time.Since(began))
	}
	b.ReportMetric(medianMilliseconds(reloads), "ms/reload")
	b.ReportMetric(medianMilliseconds(runs), "ms/spirv-opt")
	b.ReportMetric(medianMilliseconds(reloads)/medianMilliseconds(runs), "ratio")
}

// BenchmarkEditBehindBacklog times edits while at least 10,000 files wait.
func BenchmarkEditBehindBacklog(b *testing.B) {
	const backlog, spare, edits = 10_000, 10_000, 41
	for b.Loop() {
		s := newStudio(b)
		s.watch()
		events := s.subscribe("")
		for i := range backlog + spare {
			s.save(fmt.Sprintf("../bulk/%d/%d.spv", i/100, i), s.sampleWithSerial("lit.frag.spv", i))
		}
		var idle, busy []time.Duration
		for serial := range edits {
			time.Sleep(5 * time.Millisecond)
			idle = append(idle, s.timeEdit(events, serial))
		}
		waiting := func() int {
			status, err := s.daemon.Status(b.Context())
			s.must(err)
			return status.Watches[0].Waiting
		}
		s.must(os.Rename(filepath.Join(s.work, "bulk"), filepath.Join(s.src, "bulk")))
		for began := time.Now(); waiting() < backlog+spare/4; time.Sleep(20 * time.Millisecond) {
			if time.Since(began) > studioPatience {
				b.Fatal("no backlog built up")
			}
		}
		for serial := range edits {
			time.Sleep(5 * time.Millisecond)
			busy = append(busy, s.timeEdit(events, edits+serial))
		}
		if left := waiting(); left < backlog {
			b.Fatalf("only %d files were still waiting", left)
		}
		b.ReportMetric(medianMilliseconds(idle), "ms/idle-edit")
		b.ReportMetric(medianMilliseconds(busy), "ms/busy-edit")
		b.ReportMetric(slices.Max(busy).Seconds()*1000, "ms/worst-edit")
		stats, err := s.daemon.Stats(b.Context())
		s.must(err)
		b.ReportMetric(stats.OptimizeSeconds*1000/float64(stats.Misses), "ms/job")
	}
}

// BenchmarkBurst writes 50,000 files into new folders, and then makes random changes.
func BenchmarkBurst(b *testing.B) {
	for b.Loop() {
		s := newStudio(b)
		s.watch()
		events := s.subscribe("")
		began := time.Now()
		s.burst(50_000)
		s.run("spvd", "sync")
		b.ReportMetric(time.Since(began).Seconds(), "s/burst")
		s.checkMirrorEqualsBuild()
		s.churn(20_000)
		s.run("spvd", "sync")
		s.checkMirrorEqualsBuild()
		for len(events) > 0 {
			if event := <-events; event.Type == client.Failed {
				b.Fatalf("a half-written file was named: %+v", event)
			}
		}
	}
}
