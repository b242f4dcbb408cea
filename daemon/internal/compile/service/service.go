// Package service answers the queries of package compile inside the daemon: from
// the engine's caches, else by a resident worker, else by sending the caller to the real program.
package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/daemon/internal/compile"
	"github.com/spvd/spvd/daemon/internal/compile/resident"
	"github.com/spvd/spvd/daemon/internal/compile/shelf"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/opt"
)

// usualCompile is how long a real program takes, and so how long a team tier may.
const usualCompile = 200 * time.Millisecond

var kind = engine.Kind{Name: engine.Compiling, Version: compile.Version}

// Service is safe for concurrent use.
type Service struct {
	engine  *engine.Engine
	log     *slog.Logger
	workers *resident.Pool
	shelf   *shelf.Shelf
	texts   texts
}

// New returns a service that runs up to about so many of the program spvd-worker at the path worker.
func New(e *engine.Engine, log *slog.Logger, answers *shelf.Shelf, worker string, workers int) *Service {
	return &Service{engine: e, log: log, workers: resident.NewPool(worker, workers, e.Reserve, log), shelf: answers}
}

// Close ends the workers.
func (s *Service) Close() { s.workers.Close() }

// Hold keeps workers ready for the commands that have been compiled with it, until its Release.
type Hold = resident.Hold

// Hold returns a hold that has no commands yet.
func (s *Service) Hold() *Hold { return s.workers.Hold() }

// For returns the service as a cache for one caller. The hold may be nil.
func (s *Service) For(who engine.Caller, hold *Hold) compile.Cache { return session{s, who, hold} }

type session struct {
	*Service
	who  engine.Caller
	hold *Hold
}

func (session) Folder() string { return "" }

func (s session) Ask(ctx context.Context, q *compile.Query) (*compile.Answer, error) {
	if s.who.Path == "" {
		s.who.Path, s.who.Output = q.Source, q.Output
	}
	if q.Bypass != nil {
		s.engine.Bypass(s.who, kind, q.Bypass.Reason, q.Bypass.Detail)
		return &compile.Answer{}, nil
	} else if q.Unit == nil || q.Made != nil && q.Unit.Texts == nil {
		return nil, errors.New("the query has no unit")
	}
	if q.Grounds != nil {
		s.who.Trail = new(engine.Trail)
	}
	answer, err := s.compile(ctx, q, actionsOf(q.Unit))
	if err != nil || answer.Verdict != compile.Compiled {
		return answer, err
	}
	if s.hold != nil {
		s.hold.Keep(q.Unit, q.Run)
	}
	if q.Optimize && len(q.Unit.Command.Flags) > 0 {
		answer, err = s.optimize(ctx, q, answer)
	}
	if err == nil && answer.Verdict == compile.Compiled && q.Grounds != nil {
		s.shelve(q, answer.Product)
	}
	return answer, err
}

// shelve lets later calls take an answer themselves. Each then counts as a hit on the results that it came from.
func (s session) shelve(q *compile.Query, p *compile.Product) {
	precedent, err := q.Precedent(p)
	if err != nil {
		return // The caller meets the same error.
	}
	e, results := s.engine, s.who.Trail
	s.shelf.Put(q.Grounds.Label, precedent, func(receipt []byte) {
		if r := new(compile.Receipt); compile.Decode(receipt, r) == nil {
			e.Retrace(engine.Caller{Path: r.Source, Output: r.Output}, results)
		}
	})
}

// actions are the keys under which a unit's product may be.
type actions struct {
	portable    *engine.Action // For a product with no path in it, which serves every checkout.
	spelled     *engine.Action
	paraphrased *engine.Action // For one with a worker's warnings.
}

func actionsOf(u *compile.Unit) actions {
	action := func(parts ...compile.Part) *engine.Action {
		a := &engine.Action{Kind: kind, Flags: u.Arguments, Time: usualCompile, Parts: make([]engine.Part, len(parts))}
		for i, part := range parts {
			a.Parts[i] = engine.Part(part)
		}
		return a
	}
	key := u.Key()
	spelled := append(slices.Clip(key), u.Spelling())
	a := actions{action(key...), action(spelled...), action(append(spelled, compile.Part{Name: "a worker's wording"})...)}
	if u.Command.Debug {
		a.portable = a.spelled
	}
	return a
}

func (s session) compile(ctx context.Context, q *compile.Query, a actions) (*compile.Answer, error) {
	if q.Made != nil {
		return s.accept(q, a), nil
	}
	candidates := slices.Compact([]*engine.Action{a.portable, a.spelled})
	if q.Paraphrase {
		candidates = append(candidates, a.paraphrased)
	}
	if q.Missed {
		s.texts.remember(q.Unit)
	}
	result, found := s.lookup(ctx, candidates, q.Missed)
	if q.Verify {
		return &compile.Answer{}, nil
	} else if found {
		return answerOf(result), nil
	} else if q.Unit.Texts == nil && !s.texts.supply(q.Unit) {
		return &compile.Answer{Verdict: compile.NeedsTexts}, nil
	} else if !s.workers.Ready(ctx, q.Unit) {
		return &compile.Answer{}, ctx.Err()
	}
	return s.delegate(ctx, q, a)
}

// lookup counts a hit if the store or the team tier has any of the candidates.
func (s session) lookup(ctx context.Context, candidates []*engine.Action, askedTeam bool) (engine.Result, bool) {
	if stored := slices.IndexFunc(candidates, s.engine.Has); stored >= 0 {
		return s.engine.Lookup(ctx, s.who, candidates[stored])
	}
	if askedTeam {
		for _, action := range candidates {
			action.SkipTeam()
		}
		return engine.Result{}, false
	}
	s.engine.Prefetch(ctx, s.who.Team, candidates)
	for _, action := range candidates {
		if result, found := s.engine.Lookup(ctx, s.who, action); found {
			return result, true
		}
	}
	return engine.Result{}, false
}

// particular is a worker's answer that must not be stored under the portable key, nor shared in its flight.
type particular struct {
	unit   *compile.Unit
	answer *compile.Answer
}

func (*particular) Error() string { return "the worker's answer is for one caller" }
func (*particular) Unwrap() error { return engine.ErrDeclined }

// delegate has a worker compile the unit.
func (s session) delegate(ctx context.Context, q *compile.Query, a actions) (*compile.Answer, error) {
	a.portable.Compute = func(context.Context) (engine.Output, error) {
		answer := s.workers.Compile(q.Unit)
		if answer.Verdict != compile.Compiled || answer.Product.Speaks() || a.portable != a.spelled && q.Unit.IsSpelled(answer.Product) {
			return engine.Output{}, &particular{q.Unit, answer}
		}
		return outputOf(answer.Product), nil
	}
	result, err := s.engine.Do(ctx, s.who, a.portable)
	if err == nil {
		return answerOf(result), nil
	}
	own, ok := errors.AsType[*particular](err)
	if !ok || own.unit != q.Unit {
		return &compile.Answer{}, ctx.Err()
	}
	switch answer := own.answer; {
	case answer.Verdict == compile.Compiled && !answer.Product.Speaks():
		return answerOf(s.engine.Put(s.who, a.spelled, outputOf(answer.Product))), nil
	case answer.Verdict == compile.Compiled && q.Paraphrase:
		return answerOf(s.engine.Put(s.who, a.paraphrased, outputOf(answer.Product))), nil
	case answer.Verdict == compile.Failed && q.Paraphrase:
		s.engine.Fail(s.who, a.portable, compile.ErrFailed)
		return answer, nil
	}
	return &compile.Answer{}, nil
}

// accept stores what the real program made.
func (s session) accept(q *compile.Query, a actions) *compile.Answer {
	s.workers.Witness(q.Unit, q.Made)
	action := a.portable
	if q.Unit.IsSpelled(q.Made) {
		action = a.spelled
	}
	answer := &compile.Answer{Verdict: compile.Compiled, Product: new(*q.Made), Cache: client.Miss}
	if q.Verify {
		if answer.Cache, answer.Detail = s.verify(action, outputOf(q.Made)); answer.Cache == client.Hit {
			return answer
		}
	}
	s.engine.Put(s.who, action, outputOf(q.Made))
	return answer
}

// verify compares fresh output with what is stored for its action. It returns Hit if they are equal, and a complaint if they differ.
func (s session) verify(action *engine.Action, fresh engine.Output) (client.Outcome, string) {
	stored, found := s.engine.Recall(action.Key())
	if !found {
		return client.Miss, ""
	} else if bytes.Equal(stored, fresh.Data) {
		return client.Hit, ""
	}
	s.log.Error("a stored result differed from a fresh one, and was replaced", "action", action.Kind.Name, "path", s.who.Path)
	s.engine.Bypass(s.who, kind, "verifying found a difference", action.Kind.Name)
	s.shelf.Clear()
	return client.Miss, "the stored result of the step " + action.Kind.Name + " differed from a fresh one, and was replaced"
}

// optimize carries out the command's -O or -Os on the module in answer.
func (s session) optimize(ctx context.Context, q *compile.Query, answer *compile.Answer) (*compile.Answer, error) {
	flags := q.Unit.Command.Flags
	config, err := opt.ParseFlags(flags...)
	if err != nil {
		return &compile.Answer{Verdict: compile.Declined, Detail: err.Error()}, nil
	}
	action := s.engine.Optimization(answer.Product.Module, config, flags)
	result, err := s.engine.Do(ctx, s.who, action)
	if err == nil && q.Verify && result.Outcome != client.Miss {
		if result.Output, err = action.Compute(ctx); err == nil {
			if _, complaint := s.verify(action, result.Output); complaint != "" {
				answer.Detail = complaint
				s.engine.Put(s.who, action, result.Output)
			}
		}
	}
	if err == nil && len(result.Warnings) > 0 {
		err = errors.New(result.Warnings[0])
	}
	if err != nil {
		return &compile.Answer{Verdict: compile.Declined, Detail: err.Error()}, ctx.Err()
	}
	answer.Product.Module = result.Data
	return answer, nil
}

// outputOf keeps the module apart from the rest, so that equal modules are stored once.
func outputOf(p *compile.Product) engine.Output {
	rest := *p
	rest.Module = nil
	notes, _ := json.Marshal(compile.Encode(&rest))
	return engine.Output{Data: p.Module, Notes: notes, Took: p.Took}
}

func answerOf(result engine.Result) *compile.Answer {
	var notes []byte
	var p compile.Product
	if json.Unmarshal(result.Notes, &notes) != nil || compile.Decode(notes, &p) != nil {
		return &compile.Answer{}
	}
	p.Module = result.Data
	return &compile.Answer{Verdict: compile.Compiled, Product: &p, Cache: result.Outcome}
}
