package pass

import (
	"slices"

	"github.com/spvd/spvd/opt/internal/ir"
	"github.com/spvd/spvd/opt/internal/spirv"
)

// load replaces a load by what was last stored or loaded there, and tells whether it has put new instructions in its place.
func (s *simplifier) load(load *ir.Inst) (again bool) {
	pointer, mem := load.Arg(0), &s.memory
	ordinary := s.M.AccessFlags(load) == 0
	if ir.IsReadOnly(pointer) {
		if again = ordinary && s.widenInput(load); ordinary && !again {
			s.number(load, 0)
		}
		return again
	}
	r := mem.regionsOf(pointer)
	if ordinary && mem.enabled {
		w := mem.lastWrite(r, pointer)
		if w.store != nil && s.forwardStore(w.store, load) {
			return true
		}
		if s.number(load, w.id) {
			return false
		}
	}
	mem.read(r)
	return false
}

func (s *simplifier) forwardStore(store, load *ir.Inst) bool {
	if s.jobs&forwardMemory == 0 || s.jobs&withinBlocks != 0 && store.Block != load.Block {
		return false
	}
	value, place := store.Arg(1), compare(store.Arg(0), load.Arg(0))
	if value.Op == spirv.OpFConvert && value.Has(ir.Decorated) {
		return false // With a rounding mode, it may only be stored.
	}
	if place == same && value.Type == load.Type && s.Change("forward-store") {
		s.M.Substitute(load, value)
		return true
	}
	if place != contains || s.jobs&withinBlocks != 0 || value.Type.Has(ir.Narrow) {
		return false
	}
	_, outer := splitPointer(store.Arg(0))
	_, inner := splitPointer(load.Arg(0))
	var path []uint32
	for _, index := range inner[len(outer):] {
		i, ok := index.IndexBelow(value.Type.MemberAt(path).Members())
		if !ok {
			return false
		}
		path = append(path, i)
	}
	if !s.Change("forward-store") {
		return false
	}
	s.M.Become(load, spirv.OpCompositeExtract, value).ShareLits(path)
	return true
}

// widenInput turns the load of one lane of an input vector into a load of the vector, which its other lanes can share.
func (s *simplifier) widenInput(load *ir.Inst) bool {
	v, indexes := splitPointer(load.Arg(0))
	if !s.folder.Thrifty || len(indexes) != 1 || v.Op != spirv.OpVariable || v.Storage() != spirv.StorageClassInput ||
		!v.Pointee().IsVector() || v.Pointee().Has(ir.Narrow) || len(load.Lits()) > 0 {
		return false
	}
	lane, ok := indexes[0].IndexBelow(v.Pointee().Lanes())
	if !ok || !s.Change("widen-input") {
		return false
	}
	vector := relaxedLike(v, s.M.Emit(load, spirv.OpLoad, v.Pointee(), v))
	s.M.SetLits(s.M.Become(load, spirv.OpCompositeExtract, vector), lane)
	return true
}

// store removes a store that changes nothing, and the earlier ones that it overwrites unseen.
func (s *simplifier) store(store *ir.Inst) {
	mem, pointer, value := &s.memory, store.Arg(0), store.Arg(1)
	if s.jobs&forwardMemory != 0 && !isOwnMemory(pointer) && storesUnset(s.M, store) && s.Change("unset-store") {
		store.Remove()
		return
	}
	if s.M.AccessFlags(store) != 0 || !mem.enabled {
		mem.act(store)
		return
	}
	r := mem.regionsOf(pointer)
	if mayBeDropped(store) {
		mem.add(r, nil)
		return
	}
	if s.jobs&forwardMemory != 0 {
		if s.holds(pointer, value, mem.lastWrite(r, pointer), store.Block) && s.Change("idle-store") {
			store.Remove()
			return
		}
		mem.unobserved = slices.DeleteFunc(mem.unobserved, func(earlier *ir.Inst) bool {
			if compare(pointer, earlier.Arg(0)) < same || earlier.Arg(0).Pointee() == nil || !s.Change("overwritten-store") {
				return false
			}
			earlier.Remove()
			return true
		})
		if len(mem.unobserved) == maxUnobserved {
			mem.unobserved = slices.Delete(mem.unobserved, 0, 1)
		}
		mem.unobserved = append(mem.unobserved, store)
	}
	mem.add(r, store)
}

// holds tells whether value is what pointer points at after w.
func (s *simplifier) holds(pointer, value *ir.Inst, w *write, b *ir.Block) bool {
	if w.store != nil && w.store.Arg(1) == value && compare(w.store.Arg(0), pointer) == same {
		return true
	}
	// A relaxed load may have rounded the value.
	return value.Op == spirv.OpLoad && value.Arg(0) == pointer && !value.Has(ir.Relaxed) &&
		*s.values.Slot(value, w.id) == value && s.isAvailable(value, b)
}
