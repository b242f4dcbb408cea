package opt

import "slices"

// LayoutFits tells whether every Vulkan pipeline layout that fits in also fits newer. A layout need
// only have what a shader uses, so newer may use less, and may declare what it does not use.
// What lies inside a buffer is no part of a layout: Changes reports that.
func (in *Interface) LayoutFits(newer *Interface) bool {
	for _, r := range newer.Resources {
		for _, stage := range r.Stages {
			if !slices.ContainsFunc(in.Resources, func(old Resource) bool { return old.provides(&r, stage) }) {
				return false
			}
		}
	}
	for _, b := range newer.PushConstants {
		for _, stage := range b.stages {
			if !slices.ContainsFunc(in.PushConstants, func(old Block) bool { return slices.Contains(old.stages, stage) && old.spans(&b) }) {
				return false
			}
		}
	}
	return true
}

// provides tells whether any binding that serves r also serves other in a stage.
func (r *Resource) provides(other *Resource, stage string) bool {
	count, fixed := r.descriptors()
	otherCount, otherFixed := other.descriptors()
	enough := fixed && otherFixed && otherCount <= count || slices.EqualFunc(r.Array, other.Array, func(a, b Extent) bool {
		return a.Value == b.Value && slices.Equal(a.SpecIDs, b.SpecIDs)
	})
	return enough && r.Kind == other.Kind && r.Set == other.Set && compareOptional(r.Binding, other.Binding) == 0 && slices.Contains(r.Stages, stage)
}

// descriptors returns how many r takes, unless the pipeline or the layout decides that.
func (r *Resource) descriptors() (count uint64, fixed bool) {
	count = 1
	for _, e := range r.Array {
		if e.Value == 0 || e.Value >= 1<<32 || count >= 1<<32 || len(e.SpecIDs) > 0 {
			return 0, false
		}
		count *= e.Value
	}
	return count, true
}

// spans tells whether a range of push constants that holds b holds other.
func (b *Block) spans(other *Block) bool {
	return len(other.Members) == 0 || len(b.Members) > 0 && b.Members[0].Offset <= other.Members[0].Offset && other.Size <= b.Size
}
