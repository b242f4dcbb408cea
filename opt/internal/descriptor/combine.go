package descriptor

import (
	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/pass"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// Combine makes a combined image sampler of the image in each of the slots. It stands in wherever
// that image was paired with a sampler of the same slot. The sampler's variable stays, mostly unused.
func Combine(c *pass.Context, slots []Slot) {
	m := c.M
	bySlot := map[Slot][]*ir.Inst{}
	for _, g := range m.Globals {
		if slot, ok := slotOf(g); ok && g.Op == spirv.OpVariable {
			bySlot[slot] = append(bySlot[slot], g)
		}
	}
	users := ir.FindUsers(m.All(), func(value *ir.Inst) bool { return value.Type.Has(ir.Opaque) })
	for _, slot := range slots {
		var image, sampler *ir.Inst
		for _, v := range bySlot[slot] {
			switch t := v.Pointee(); {
			case t.Op == spirv.OpTypeImage:
				image = v
				combineImage(c, v, users)
			case t.Op == spirv.OpTypeSampler:
				sampler = v
			case t.Innermost().Op == spirv.OpTypeImage:
				c.Warnf("%s is an array, and stays separate from its samplers: put --descriptor-array-scalar-replacement first", v.Describe())
			}
		}
		if sampler != nil && image == nil {
			c.Failf("cannot make a sampled image of the sampler %s: no image has set %d, binding %d", sampler.Describe(), slot.Set, slot.Binding)
		}
	}
}

func combineImage(c *pass.Context, v *ir.Inst, users ir.Users) {
	m, image := c.M, v.Pointee()
	pointers, loads := []*ir.Inst{v}, []*ir.Inst(nil)
	var other *ir.Inst
	for i := 0; i < len(pointers); i++ {
		for _, user := range users.Of(pointers[i]) {
			switch {
			case user.Op == spirv.OpLoad:
				loads = append(loads, user)
			case user.Op == spirv.OpCopyObject || user.Op.IsAccessChain():
				pointers = append(pointers, user)
			default:
				other = user
			}
		}
	}
	switch {
	case loads == nil && other == nil:
		return
	case loads == nil:
		c.Warnf("%s stays separate from its sampler, since only %v uses it: inline the calls first", v.Describe(), other.Op)
		return
	case other != nil:
		c.Failf("%scannot make a sampled image of %s: %v uses it; inline the calls first", other.Place(), v.Describe(), other.Op)
	case !maySample(m, image):
		c.Failf("cannot make a sampled image of %s: it is a storage image, an input attachment or a texel buffer", v.Describe())
	case !c.Change("combine"):
		return
	}
	combined := m.SampledImageType(image)
	for _, p := range pointers {
		p.Type = m.PointerType(v.Storage(), combined)
	}
	for _, load := range loads {
		load.Type = combined
		redirect(m, load, users, v)
	}
}

// maySample tells whether a sampled image may hold an image of this type.
func maySample(m *ir.Module, image *ir.Inst) bool {
	const withoutSampler = 2
	dim, sampled := image.Lits()[0], image.Lits()[4]
	return sampled != withoutSampler && (dim != spirv.DimBuffer || m.Version < spirv.Version16)
}

// redirect mends the users of a load from v, which gave an image and now gives its sampler too.
func redirect(m *ir.Module, load *ir.Inst, users ir.Users, v *ir.Inst) {
	slot, _ := slotOf(v)
	for work := []*ir.Inst{load}; len(work) > 0; work = work[1:] {
		for _, user := range users.Of(work[0]) {
			if user.Op == spirv.OpSampledImage && comesFrom(user.Arg(1), slot) {
				load.Flags |= user.Flags & ir.NonUniform
				user.ReplaceWith(load)
			} else if user.Op == spirv.OpCopyObject {
				work = append(work, user)
			}
		}
	}
	var plain *ir.Inst
	for _, user := range users.Of(load) {
		for i, arg := range user.Args() {
			if arg == load {
				if plain == nil {
					plain = m.Emit(load.Next(), spirv.OpImage, load.Type.Arg(0), load)
					plain.Flags |= load.Flags & ir.Qualifiers
				}
				user.SetArg(i, plain)
			}
		}
	}
}

// comesFrom tells whether a sampler is that of the slot.
func comesFrom(sampler *ir.Inst, slot Slot) bool {
	if sampler = sampler.Root(); sampler.Op != spirv.OpLoad {
		return false
	}
	own, ok := slotOf(sampler.Arg(0).Root())
	return ok && own == slot
}
