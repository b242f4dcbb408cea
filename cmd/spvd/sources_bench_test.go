package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spvd/spvd/client"
)

var editPause = flag.Duration("pause", 0, "how long BenchmarkSourceToEvent rests before its first edit")

func (s *studio) timeBare(arguments ...string) time.Duration {
	began := time.Now()
	s.run("glslc", append([]string{"-O", "-Iinclude", "-o", "bare.spv"}, arguments...)...)
	return time.Since(began)
}

// BenchmarkSourceToEvent compares the time from the end of a save to its event with one run of glslc -O.
func BenchmarkSourceToEvent(b *testing.B) {
	s := newStudio(b)
	events := s.watchTinted("a.frag", "glslc -Iinclude")
	timeSave := func(value string, want client.EventType) time.Duration {
		s.save("../include/tint.glsl", tint(value))
		began := time.Now()
		s.expect(events, want, "a.frag")
		return time.Since(began)
	}
	time.Sleep(max(*editPause, time.Second))
	var reloads, errors, runs []time.Duration
	for serial := 0; b.Loop(); serial++ {
		reloads = append(reloads, timeSave(fmt.Sprintf("texture(image, vec2(%d))", 1+serial), client.Updated))
		runs = append(runs, s.timeBare("src/a.frag"))
		errors = append(errors, timeSave(fmt.Sprint("oops", serial), client.Failed))
	}
	first, bare := reloads[0].Seconds()*1000, medianMilliseconds(runs)
	b.ReportMetric(bare, "ms/glslc")
	b.ReportMetric(medianMilliseconds(reloads)/bare, "reload/glslc")
	b.ReportMetric(first/bare, "first/glslc")
	b.ReportMetric(medianMilliseconds(errors)/bare, "error/glslc")
}

// BenchmarkSharedInclude edits an include of 200 permutations, one of which has been fetched,
// and compares with running glslc -O for each on all cores.
func BenchmarkSharedInclude(b *testing.B) {
	const results = 200
	s := newStudio(b)
	s.need("glslc")
	var values []string
	for n := range results {
		values = append(values, fmt.Sprint(n))
	}
	s.save("a.frag", []byte(tinted))
	s.save("../include/tint.glsl", tint("vec4(N)"))
	s.save("../spvd.toml", fmt.Appendf(nil, "[[root]]\npath = 'src'\nout = 'out'\n[[recipe]]\ncompile = ['glslc', '-Iinclude']\ndefines.N = [%s]\n", strings.Join(values, ", ")))
	s.run("spvd", "watch", "--detach")
	s.run("spvd", "get", "src/a.frag", "-DN=123", "-o", "fetched.spv")
	events := s.subscribe("")

	var edits []time.Duration
	var places []int
	for serial := 0; b.Loop(); serial++ {
		time.Sleep(time.Second)
		s.save("../include/tint.glsl", tint(fmt.Sprintf("texture(image, vec2(N, %d))", serial)))
		began := time.Now()
		for place := range results {
			if s.expect(events, client.Updated, "a.frag").Variant == "N=123" {
				places = append(places, 1+place)
			}
		}
		edits = append(edits, time.Since(began))
	}
	began := time.Now()
	var bare errgroup.Group
	bare.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range values {
		bare.Go(s.command("glslc", "-O", "-Iinclude", "-DN="+n, "src/a.frag", "-o", "bare"+n+".spv").Run)
	}
	s.must(bare.Wait())
	b.ReportMetric(medianMilliseconds(edits), "ms/edit")
	b.ReportMetric(medianMilliseconds(edits)/(time.Since(began).Seconds()*1000), "edit/glslc")
	b.ReportMetric(float64(slices.Max(places)), "worst-place")
}
