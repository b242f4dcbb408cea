package pipeline

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
)

// maxListing is the size in bytes past which --print-all shows no more modules, but for the last.
const maxListing = 64 << 20

// listing is the output of --print-all. A nil one ignores all calls.
type listing struct{ text strings.Builder }

func (l *listing) show(title string, module []byte) {
	if l == nil {
		return
	}
	text, err := asm.Disassemble(module, asm.Options{NoHeader: true, NoIndent: true})
	if err != nil {
		text = fmt.Appendf(nil, "; %v\n", err)
	}
	fmt.Fprintf(&l.text, "; IR %s\n%s\n", title, text)
}

// snapshot shows a module that passes are at work on.
func (l *listing) snapshot(m *ir.Module, when, name string) {
	if l == nil {
		return
	}
	if l.text.Len() > maxListing {
		fmt.Fprintf(&l.text, "; IR %s pass %s is not shown: the listing has passed %d MiB\n", when, name, maxListing>>20)
	} else if binary, err := m.Encode(math.MaxUint32); err == nil {
		l.show(when+" pass "+name, binary.Bytes())
	}
}

func (l *listing) String() string {
	if l == nil {
		return ""
	}
	return l.text.String()
}

// timeReport is the output of --time-report. The total has decoding, checking and encoding too.
func timeReport(tallies []pass.Tally, total time.Duration) string {
	var report strings.Builder
	fmt.Fprintf(&report, "%-28s %10s %10s\n", "pass", "wall ms", "removed")
	sum := pass.Tally{Pass: "total", Time: total}
	for _, tally := range tallies {
		sum.Removed += tally.Removed
	}
	for _, tally := range append(tallies, sum) {
		fmt.Fprintf(&report, "%-28s %10.3f %10d\n", tally.Pass, 1000*tally.Time.Seconds(), tally.Removed)
	}
	return report.String()
}
