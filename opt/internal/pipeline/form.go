package pipeline

import (
	"time"

	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/wordedit"
)

// form is what the flags ask of a module's words: strips, and the numbering of ids.
//
// Wherever its flag stands, a strip comes before all passes. They then never see what goes,
// and so two modules that differ only in that get the same result. Names have two readers, for which the strip
// waits: the packing of a struct, and the canonical numbering, which comes after all passes, if its flag comes first.
type form struct {
	stripDebug, stripNonSemantic bool
	passesReadNames              bool
	numbering                    numbering
}

type numbering uint8

const (
	anyIDs numbering = iota
	compactIDs
	canonicalIDs
	canonicalIDsByName
)

func canonicalize(p *Plan) {
	if p.form.numbering = canonicalIDsByName; p.form.stripDebug {
		p.form.numbering = canonicalIDs
	}
}

func (f form) stripsBeforeNumbering() bool { return f.stripDebug && f.numbering != canonicalIDsByName }

func (f form) stripsDebugFirst() bool { return f.stripsBeforeNumbering() && !f.passesReadNames }

func (f form) flags() (flags []string) {
	if f.stripNonSemantic {
		flags = append(flags, "--strip-nonsemantic")
	}
	if f.stripsBeforeNumbering() {
		flags = append(flags, "--strip-debug")
	}
	switch {
	case f.numbering == compactIDs && flags == nil: // A strip compacts too.
		return []string{"--compact-ids"}
	case f.numbering == canonicalIDsByName && f.stripDebug:
		return append(flags, "--canonicalize-ids", "--strip-debug")
	case f.numbering >= canonicalIDs:
		return append(flags, "--canonicalize-ids")
	}
	return flags
}

// Essence returns what the passes start from, or module itself if that is an error.
func (p *Plan) Essence(module []byte) []byte {
	if essence, _, err := p.prepare(module); err == nil {
		return essence
	}
	return module
}

// prepare does the part of the form that comes before the passes.
func (p *Plan) prepare(module []byte) (essence []byte, tallies []pass.Tally, err error) {
	f := p.form
	if !f.stripsDebugFirst() && !f.stripNonSemantic && f.numbering != compactIDs {
		return module, nil, nil
	}
	m, err := wordedit.Load(module)
	if err != nil {
		return nil, nil, err
	}
	if f.stripNonSemantic {
		tallies = append(tallies, strip(m, "strip-nonsemantic", m.StripNonSemantic))
	}
	if f.stripsDebugFirst() {
		tallies = append(tallies, strip(m, "strip-debug", m.StripDebug))
	}
	essence, err = m.Bytes(p.idLimit)
	return essence, tallies, err
}

// finish does the part of the form that comes after the passes.
func (p *Plan) finish(result *Result) error {
	if p.form.passesReadNames && p.form.stripsBeforeNumbering() {
		strips := Plan{form: form{stripDebug: true}, idLimit: p.idLimit}
		stripped, tallies, err := strips.prepare(result.Module)
		if err != nil {
			return err
		}
		result.Module, result.Tallies = stripped, append(result.Tallies, tallies...)
	}
	if p.form.numbering < canonicalIDs && p.form != (form{numbering: compactIDs}) {
		return nil
	}
	m, err := wordedit.Load(result.Module)
	if err != nil {
		return err
	}
	if m.KeepsIDs() {
		result.Warnings = append(result.Warnings, "the ids were not renumbered: the module has an instruction that is newer than spvd")
	}
	if p.form.numbering == compactIDs {
		return nil // That was done before the passes.
	}
	if m.Canonicalize(p.idLimit); p.form.stripDebug && !p.form.stripsBeforeNumbering() {
		result.Tallies = append(result.Tallies, strip(m, "strip-debug", m.StripDebug))
	}
	result.Module, err = m.Bytes(p.idLimit)
	return err
}

func strip(m *wordedit.Module, name string, run func()) pass.Tally {
	before, start := m.Len(), time.Now()
	run()
	return pass.Tally{Pass: name, Removed: before - m.Len(), Time: time.Since(start)}
}
