package engine

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/opt"
)

// The data of an optimization is the module, and its notes are a list of client.PassEffect.
var optimizeKind = Kind{Optimizing, 1}

const contentPart, flagsPart, optimizerPart = "content", "flags", "optimizer"

// Optimize returns module as config optimizes it. flags are what config was parsed from.
func (e *Engine) Optimize(ctx context.Context, who Caller, module []byte, config *opt.Config, flags []string) (Result, error) {
	return e.Do(ctx, who, e.Optimization(module, config, flags))
}

// Optimization returns the action that Optimize does.
func (e *Engine) Optimization(module []byte, config *opt.Config, flags []string) *Action {
	const memoryPerByte = 40
	a := &Action{
		Kind: optimizeKind,
		Parts: []Part{
			{Name: contentPart, Data: module},
			{Name: flagsPart, Data: []byte(config.String()), Shown: strings.Join(flags, " ")},
			{Name: optimizerPart, Data: []byte(e.options.Identity), Shown: e.options.Identity},
		},
		Flags:  flags,
		Time:   e.pace.estimate(len(module)),
		Memory: memoryPerByte * int64(len(module)),
		input:  module,
	}
	a.key = e.keys.ofEssence(a, config)
	a.Compute = func(ctx context.Context) (Output, error) {
		began := time.Now()
		result, err := e.options.Optimizer(ctx, module, config)
		if err == nil {
			e.pace.observe(len(module), time.Since(began))
		}
		return outputOf(result, err)
	}
	if e.options.Isolated != nil {
		a.isolated = func(ctx context.Context) (Output, error) {
			return outputOf(e.options.Isolated(ctx, module, config, flags))
		}
	}
	return a
}

func outputOf(result *opt.Result, err error) (Output, error) {
	if err != nil {
		return Output{}, err
	}
	effects := make([]client.PassEffect, len(result.Passes))
	for i, pass := range result.Passes {
		effects[i] = client.PassEffect{Name: pass.Name, Removed: pass.Removed}
	}
	notes, err := json.Marshal(effects)
	return Output{Data: result.Module, Notes: notes, Warnings: result.Warnings}, err
}

// pace learns how fast the optimizer is on this machine.
type pace struct{ bytes, nanoseconds atomic.Int64 }

func (p *pace) observe(bytes int, took time.Duration) {
	p.bytes.Add(int64(bytes))
	p.nanoseconds.Add(int64(took))
}

func (p *pace) estimate(bytes int) time.Duration {
	// A first guess, which the first few modules outweigh.
	const guessBytes, guessTime = 100_000, 10 * time.Millisecond
	perByte := float64(int64(guessTime)+p.nanoseconds.Load()) / float64(guessBytes+p.bytes.Load())
	return time.Duration(perByte * float64(bytes))
}
