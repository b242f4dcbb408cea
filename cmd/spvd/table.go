package main

import (
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spvd/spvd/cmd/internal/cli"
)

// table is text for standard output in aligned columns.
type table struct{ text strings.Builder }

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			t.text.WriteByte('\t')
		}
		t.text.WriteString(cli.Printable(cell))
	}
	t.text.WriteByte('\n')
}

func (t *table) print() error {
	columns := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if _, err := columns.Write([]byte(t.text.String())); err != nil {
		return err
	}
	return columns.Flush()
}
