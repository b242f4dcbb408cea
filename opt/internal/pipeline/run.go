package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/opt/internal/descriptor"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Result is the outcome of a plan on one module.
type Result struct {
	Module      []byte
	Warnings    []string
	Tallies     []pass.Tally
	Report      string
	Rewrites    int
	LastRewrite pass.Rewrite // Only with Options.LimitRewrites.

	encoded []uint32 // The memory that the encoder took.
}

// faultError is a fault of the optimizer, not of its input.
type faultError struct{ cause string }

func (e *faultError) Error() string { return "internal fault: " + e.cause }

// Run carries out the plan. Where the module is beyond the optimizer, no pass
// runs and the result has a warning, unless the flags require one to run.
func (p *Plan) Run(ctx context.Context, module []byte) (*Result, error) {
	start := time.Now()
	module, err := spirv.FromHex(module)
	if err != nil {
		return nil, err
	}
	if err := p.checkVersion(module); err != nil {
		return nil, err
	}
	essence, stripped, err := p.prepare(module)
	if err != nil {
		return nil, err
	}
	result, err := p.optimize(ctx, essence)
	if err != nil && p.form != (form{}) && ctx.Err() == nil {
		// A fault in the input is best told by its own ids, names and offsets.
		if _, plain := (&Plan{raw: p.raw}).optimize(ctx, module); plain != nil {
			err = plain
		}
	}
	if err != nil {
		return nil, err
	}
	result.Tallies = slices.Insert(result.Tallies, 0, stripped...)
	if err := p.finish(result); err != nil {
		return nil, err
	}
	if p.printAll {
		var last listing
		last.show("after last pass", result.Module)
		result.Report += last.String()
	}
	if p.Options.Timed {
		result.Report += timeReport(result.Tallies, time.Since(start))
	}
	return result, nil
}

func (p *Plan) checkVersion(module []byte) error {
	const headerSize = 4 * spirv.HeaderWords
	if p.newest == spirv.Version16 || len(module) < headerSize {
		return nil
	}
	if header, err := spirv.Parse(nil, module[:headerSize]); err == nil && header.Version() > p.newest {
		return fmt.Errorf("the module is SPIR-V %s, but --target-env allows at most %s", versionName(header.Version()), versionName(p.newest))
	}
	return nil
}

func (p *Plan) optimize(ctx context.Context, module []byte) (*Result, error) {
	c := takeWorkspace()
	result, err := p.smallest(ctx, c, module)
	var unsupported *spirv.UnsupportedError
	var fault *faultError
	if !errors.As(err, &fault) {
		keepWorkspace(c)
	}
	if fault == nil && !errors.As(err, &unsupported) || p.requiresChange() {
		return result, err
	}
	// The decoder may have stopped early, and a file that is cut short must not pass for a new one.
	if binary, broken := spirv.Parse(nil, module); broken == nil && binary.Complete() != nil {
		return nil, binary.Complete()
	}
	result = &Result{Module: slices.Clone(module)}
	if p.form == (form{}) {
		result.Warnings = []string{"left unchanged: " + err.Error()}
	} else if len(p.steps) > 0 {
		result.Warnings = []string{"not optimized: " + err.Error()}
	}
	return result, nil
}

func (p *Plan) requiresChange() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.required })
}

// smallest tries each way that the steps offer. Where there is a choice, leaving the step out is a way too.
func (p *Plan) smallest(ctx context.Context, c *pass.Context, module []byte) (best *Result, err error) {
	ways := 1
	for _, s := range p.steps {
		ways = max(ways, len(s.ways))
	}
	for way := range ways {
		result, err := p.attempt(ctx, c, module, way)
		if err != nil {
			return nil, err
		}
		if best == nil || len(result.Module) < len(best.Module) {
			best = result
		}
		if !c.TryInlining {
			break
		}
	}
	if ways == 1 || len(best.Module) <= len(module) {
		return best, nil
	}
	rest := *p
	rest.steps = slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return len(s.ways) > 1 })
	if without, err := rest.attempt(ctx, c, module, 0); err == nil && len(without.Module) < len(best.Module) {
		return without, nil
	}
	return best, nil
}

func (p *Plan) attempt(ctx context.Context, c *pass.Context, module []byte, way int) (result *Result, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case pass.Abort:
			err = cause.Err
		case *spirv.UnsupportedError:
			err = cause
		default:
			err = &faultError{fmt.Sprintf("%v, at %s", cause, panicSite())}
		}
	}()
	if err := c.M.Decode(module); err != nil {
		return nil, err
	}
	c.M.Raw = p.raw
	if way > 0 { // The first has verified the input.
		for _, f := range c.M.Functions {
			f.Analyze()
		}
	} else if err := c.M.Verify(); err != nil {
		return nil, err
	}
	if len(p.steps) == 0 {
		return &Result{Module: slices.Clone(module)}, nil
	}
	printed := p.runSteps(ctx, c, way)
	if p.raw {
		descriptor.WarnOfStructs(c)
	}
	pass.ZeroUnset(c)
	verify(c, "in the result")
	if p.freezes && !p.Options.LimitRewrites {
		if err := pass.CheckLengths(c.M); err != nil {
			return nil, err
		}
	}
	binary, err := c.M.Encode(p.idLimit)
	if err != nil {
		return nil, err
	}
	return &Result{binary.IntoBytes(), c.Warnings, c.TakeTallies(), printed.String(), c.Rewrites, c.LastRewrite, binary.Words}, nil
}

func (p *Plan) runSteps(ctx context.Context, c *pass.Context, way int) (printed *listing) {
	if p.printAll {
		printed = new(listing)
	}
	options, showsEach := p.Options, false
	if p.validateAfterAll || p.printAll {
		options.After = func(c *pass.Context, done *pass.Pass) {
			if showsEach {
				printed.snapshot(c.M, "after", done.Name)
			}
			if p.validateAfterAll {
				verify(c, "after "+done.Name)
			}
		}
	}
	c.Begin(ctx, options)
	for _, s := range p.steps {
		printed.snapshot(c.M, "before", strings.TrimPrefix(s.flag, "--"))
		showsEach = strings.HasPrefix(s.flag, "-O") // It stands for many passes.
		c.Run(pass.Alone, s.ways[min(way, len(s.ways)-1)])
	}
	return printed
}

func verify(c *pass.Context, when string) {
	pass.Finish(c)
	if err := c.M.Verify(); err != nil {
		panic(pass.Abort{Err: &faultError{fmt.Sprintf("%s: %v", when, err)}})
	}
}

// panicSite names the innermost lines of the optimizer on the stack of a panic, for a bug report.
func panicSite() string {
	var stack [8]uintptr
	var sites []string
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	for frame, more := frames.Next(); more && len(sites) < 3; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") {
			sites = append(sites, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(sites, " < ")
}
