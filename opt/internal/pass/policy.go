package pass

// Policy is what a pass is to aim for. Under the zero policy, Alone, a pass does its
// one job in full, and brings in no kind of construct that its flag does not stand for.
type Policy struct {
	// Round has the passes that repeat on each function. Where there is one, passes leave
	// undone what would not pay, and rely on each other to clean up.
	Round []*Pass

	Small        bool // Fewer bytes beat fewer branches.
	KeepCalls    bool // Inline only what is estimated to make the module smaller.
	ForceInline  bool // Inline against a function's hint, and where parameters lose their qualifiers.
	MergeHandles bool // Phis and result variables may hold any type. A later pass must remove those that are invalid.
	Exhaustive   bool // Take apart long arrays, and unroll loops that hold loops.
}

// Alone is the policy of a pass that runs by a flag of its own.
var Alone = new(Policy)

func (p *Policy) alone() bool { return p.Round == nil }
