package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/build"
)

// outputList gathers what "spvd build --json" prints.
type outputList struct {
	mu       sync.Mutex
	outputs  []listedOutput
	failures []client.Failure
}

type listedOutput struct {
	Output      string              `json:"output"`
	Source      string              `json:"source"`
	Variant     string              `json:"variant"`
	Defines     []string            `json:"defines"`
	Hash        string              `json:"hash"` // SHA-256.
	Bytes       int                 `json:"bytes"`
	Hit         bool                `json:"hit"`
	Seconds     float64             `json:"seconds"`
	Diagnostics []client.Diagnostic `json:"diagnostics,omitempty"`
}

func failureOf(r *build.Result) client.Failure {
	return client.Failure{Path: r.Source, Variant: r.Variant, Error: r.Err.Error(), Diagnostics: r.Diagnostics}
}

func (l *outputList) add(r *build.Result) {
	hash := fmt.Sprintf("%x", sha256.Sum256(r.Module))
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Err != nil {
		l.failures = append(l.failures, failureOf(r))
		return
	}
	l.outputs = append(l.outputs, listedOutput{
		r.Output, r.Source, r.Variant, append([]string{}, r.Defines...), hash, len(r.Module), r.Hit, r.Took.Seconds(), r.Diagnostics,
	})
}

func (l *outputList) print(unreadable []client.Failure) error {
	outputs := append([]listedOutput{}, l.outputs...)
	failures := append(append([]client.Failure{}, unreadable...), l.failures...)
	slices.SortFunc(outputs, func(a, b listedOutput) int { return cmp.Compare(a.Output, b.Output) })
	slices.SortFunc(failures, func(a, b client.Failure) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Variant, b.Variant))
	})
	return printJSON(struct {
		Outputs  []listedOutput   `json:"outputs"`
		Failures []client.Failure `json:"failures"`
	}{outputs, failures})
}
