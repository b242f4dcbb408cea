package pipeline

import (
	"github.com/spvd/spvd/opt/internal/pass"
)

// row is an entry in the table of passes.
type row struct {
	place place
	pass  *pass.Pass // Nil if the flag's value makes it.
	duty  duty
	usage string // The flag, if it has one, as in flag.usage.
	help  string
}

// place says where -O and -Os run a pass.
type place uint8

const (
	never place = iota
	atStart
	inRound
	toPolish
	atEnd
	forSize  place = 1 << 3 // Beside one of those: only -Os does.
	forSpeed place = 1 << 4 // Only -O does.
)

// duty says what a flag's pass means for a plan.
type duty struct {
	required bool   // It changes the module's meaning or form, so returning the input would be wrong.
	repairs  bool   // Its input need not be valid yet.
	freezes  bool   // It makes plain constants of specialization constants.
	make     action // If set, it makes the pass and adds it, with one of the other duties.
}

var (
	optional  = duty{}
	required  = duty{required: true}
	repairing = duty{required: true, repairs: true}
	freezing  = duty{required: true, freezes: true}
)

func made(by action) duty { return duty{make: by} }

// run adds a step to the plan.
func (p *Plan) run(flag string, d duty, run *pass.Pass) error {
	p.raw, p.freezes = p.raw || d.repairs, p.freezes || d.freezes
	p.steps = append(p.steps, step{flag, []*pass.Pass{run}, d.required})
	return nil
}

func (r row) flag() flag {
	if r.duty.make != nil {
		return flag{r.usage, r.help, r.duty.make}
	}
	return flag{r.usage, r.help, func(p *Plan, flag, _ string) error { return p.run(flag, r.duty, r.pass) }}
}

// Optimize is -O, and Shrink has the ways to -Os. No estimate of what inlining saves
// is as good as trying, so unless the second is hopeless, -Os runs both and keeps the better.
var (
	Optimize = schedule(pass.Policy{})
	Shrink   = []*pass.Pass{schedule(pass.Policy{Small: true, KeepCalls: true}), schedule(pass.Policy{Small: true})}
)

func schedule(policy pass.Policy) *pass.Pass {
	at := func(where place) []*pass.Pass { return passesAt(where, policy.Small) }
	policy.Round = at(inRound)
	return pass.Optimize(&pass.Schedule{Policy: policy, Start: at(atStart), Polish: at(toPolish), End: at(atEnd)})
}

func passesAt(where place, small bool) (list []*pass.Pass) {
	for _, r := range passes {
		if r.place == where || r.place == where|forSize && small || r.place == where|forSpeed && !small {
			list = append(list, r.pass)
		}
	}
	return list
}

// skippable returns the names of the passes that a result is right without.
func skippable() (names []string) {
	for _, r := range passes {
		if r.pass != nil && !r.duty.required {
			names = append(names, r.pass.Name)
		}
	}
	return names
}
