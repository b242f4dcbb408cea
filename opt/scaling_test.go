//go:build unix

package opt_test

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/spvd/spvd/opt"
)

// BenchmarkScaling reports how many times the CPU time and the memory -O takes for ten times
// the input. It steps through the sizes of each shape, since one step leaves the processor's cache.
func BenchmarkScaling(b *testing.B) {
	for _, s := range shapes {
		for n := s.n / 10; n < s.largest; n *= 10 {
			b.Run(fmt.Sprintf("%s/%d-%d", s.name, n, 10*n), func(b *testing.B) {
				small, large := newCost(b, s.module(b, n)), newCost(b, s.module(b, 10*n))
				for b.Loop() {
					small.measure(b)
					large.measure(b)
				}
				b.ReportMetric(float64(large.time)/float64(small.time), "x-cpu")
				b.ReportMetric(float64(large.bytes)/float64(small.bytes), "x-memory")
				b.ReportMetric(float64(large.time), "ns/op")
			})
		}
	}
}

// cost is the least that optimizing a module has taken, in a new workspace.
type cost struct {
	module []byte
	config *opt.Config
	time   time.Duration
	bytes  uint64
}

func newCost(b *testing.B, module []byte) *cost {
	config, err := opt.ParseFlags("-O")
	if err != nil {
		b.Fatal(err)
	}
	return &cost{module, config, math.MaxInt64, math.MaxUint64}
}

func (c *cost) measure(b *testing.B) {
	debug.FreeOSMemory() // Both sizes start without a workspace or pages, as a new process does.
	// The small module would end before the first collection, and the large one pay for all.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := cpuTime(b)
	result, err := opt.Optimize(b.Context(), c.module, c.config)
	c.time = min(c.time, cpuTime(b)-start)
	runtime.ReadMemStats(&after)
	c.bytes = min(c.bytes, after.TotalAlloc-before.TotalAlloc)
	if err != nil {
		b.Fatal(err)
	} else if len(result.Warnings) > 0 {
		b.Fatal(result.Warnings)
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
