package bench

import (
	"bytes"
	"fmt"
	"html"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spvd/spvd/cmd/internal/cli"
)

// Title says what was measured.
func (r *Report) Title() string {
	return fmt.Sprintf("%s, %s, on %s", english.Plural(r.Modules, "module", ""), strings.Join(r.Flags, " "), english.Plural(r.Cores, "core", ""))
}

// Time returns the run's time to three digits.
func (t Timing) Time() string {
	if t.Seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", t.Seconds*1000)
	} else if t.Seconds < 999.5 {
		return fmt.Sprintf("%.3g s", t.Seconds)
	}
	return fmt.Sprintf("%.0f s", t.Seconds)
}

// Speed returns how many times as fast as the reference the run was.
func (t Timing) Speed() string {
	if t.Speedup < 99.95 {
		return fmt.Sprintf("%.1f×", t.Speedup)
	}
	return fmt.Sprintf("%.0f×", t.Speedup)
}

// The layout of the chart, in pixels.
const (
	chartWidth, margin = 760, 20
	barLeft, barWidth  = 220, 400
	rowHeight          = 26
)

const inputColour, referenceColour, ownColour = "#c9ced6", "#7d8590", "#1f6feb"

type bar struct {
	label, note, colour string
	value               float64
}

// Chart draws the times and sizes as SVG, each on a linear scale from zero.
func (r *Report) Chart() []byte {
	var times []bar
	for _, run := range r.Runs {
		b := bar{run.Command, run.Time() + " (" + run.Speed() + ")", ownColour, run.Seconds}
		if run.Cache != "none" {
			b.label += ", " + run.Cache + " cache"
		}
		times = append(times, b)
	}
	times[0].note, times[0].colour = r.Runs[0].Time(), referenceColour
	size := func(label, colour string, bytes int64) bar {
		note := fmt.Sprintf("%s (%.1f%%)", humanize.Bytes(uint64(bytes)), 100*float64(bytes)/float64(r.Bytes))
		return bar{label, note, colour, float64(bytes)}
	}

	var c chart
	c.text(`font-size="17" font-weight="bold"`, r.Title())
	c.text(`fill="#59636e" font-size="12"`, "Compared with "+r.Reference.Version)
	c.panel("Time with one process for each module, one at a time", times[:3], times)
	c.panel("Time with one command for the folder", times[3:], times)
	sizes := []bar{size("input", inputColour, r.Bytes), size("spirv-opt", referenceColour, r.Runs[0].Bytes), size("spvd", ownColour, r.Runs[1].Bytes)}
	c.panel("Size", sizes, sizes)

	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="14" fill="#1f2328">
<title>Time and output size of spvd and spirv-opt</title>
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
%[3]s</svg>
`, chartWidth, c.y+margin, c.body.Bytes())
}

// A chart is drawn from the top down.
type chart struct {
	body bytes.Buffer
	y    int // The baseline of the last row.
}

func (c *chart) text(style, text string) {
	c.y += rowHeight
	fmt.Fprintf(&c.body, `<text x="%d" y="%d" %s>%s</text>`+"\n", margin, c.y, style, html.EscapeString(cli.Printable(text)))
}

// panel draws bars to the scale at which the longest of scale just fits.
func (c *chart) panel(heading string, bars, scale []bar) {
	longest := 0.0
	for _, b := range scale {
		longest = max(longest, b.value)
	}
	c.y += rowHeight / 2
	c.text(`font-weight="bold"`, heading)
	for _, b := range bars {
		c.text(`dx="12"`, b.label)
		width := max(1, barWidth*b.value/longest)
		fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%.1f" height="18" fill="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
			barLeft, c.y-14, width, b.colour, barLeft+width+8, c.y, b.note)
	}
}
