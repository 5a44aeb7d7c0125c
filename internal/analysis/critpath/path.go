package critpath

import (
	"iter"
	"slices"
	"sort"
	"time"
)

// A Segment is a stretch of a path that had one cause.
type Segment struct {
	Start     time.Duration // from the start of the trace
	Duration  time.Duration
	Cause     *Cause
	Goroutine uint64 // on which the time passed; for a folded segment, the first
	// Count is how many segments were folded into this one. For running, it is the CPU samples taken in it.
	Count int32
	fold  fold
}

// A fold is a segment's place in a block. A block stands for a run of segments:
// it has their start and end, and each cause's exact time and count, but not their order.
type fold uint8

const (
	unfolded fold = iota
	opensBlock
	inBlock
)

// End returns when the segment ended.
func (s *Segment) End() time.Duration { return s.Start + s.Duration }

// Folded reports whether the segment is in a block, so that its Start is nominal.
func (s *Segment) Folded() bool { return s.fold != unfolded }

// A Path is segments in order, each starting where the one before it ends.
type Path []Segment

// Breakdown returns the path's time in each activity.
func (p Path) Breakdown() (b Breakdown) {
	for i := range p {
		b[p[i].Cause.Activity] += p[i].Duration
	}
	return b
}

// unit returns the end of the plain segment or the whole block that starts at i.
func (p Path) unit(i int) int {
	for i++; i < len(p) && p[i].fold == inBlock; {
		i++
	}
	return i
}

// Between gives segments that cover exactly the time from one moment to another.
// A segment without a cause stands for time that p does not cover, or for a part
// of a block: which of the block's causes fell in that part is no longer known.
func (p Path) Between(from, to time.Duration) iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		i := sort.Search(len(p), func(i int) bool { return p[i].End() >= from })
		for i < len(p) && p[i].fold == inBlock {
			i--
		}
		unknown := func(until time.Duration) bool {
			gap := Segment{Start: from, Duration: until - from, Count: 1}
			from = max(from, until)
			return gap.Duration <= 0 || yield(gap)
		}
		for next := 0; i < len(p) && p[i].Start < to; i = next {
			next = p.unit(i)
			start, end := p[i].Start, p[next-1].End()
			if end <= from && start < from {
				continue
			}
			if !unknown(start) {
				return
			}
			if start < from || end > to {
				if p[i].Folded() {
					continue
				}
				part := p[i]
				part.Start, part.Duration = from, min(end, to)-from
				if from = part.End(); !yield(part) {
					return
				}
				continue
			}
			for _, whole := range p[i:next] {
				if !yield(whole) {
					return
				}
			}
			from = end
		}
		unknown(to)
	}
}

// Largest returns the cause that had most of the time from one moment to another, or nil if none is known.
func (f *Folder) Largest(p Path, from, to time.Duration) *Cause {
	f.reset()
	for s := range p.Between(from, to) {
		if s.Cause != nil {
			f.add(s)
		}
	}
	// By activity first: a wait in many places outweighs a longer one in a single place.
	byActivity := f.block.Breakdown()
	most := Activity(slices.Index(byActivity[:], slices.Max(byActivity[:])))
	var best *Segment
	for i := range f.block {
		s := &f.block[i]
		if s.Cause.Activity == most && (best == nil || len(best.Cause.At) == 0 || (s.Duration > best.Duration && len(s.Cause.At) > 0)) {
			best = s
		}
	}
	if best == nil {
		return nil
	}
	return best.Cause
}

// A Folder shortens paths. It holds only scratch memory, and its zero value is ready to use.
type Folder struct {
	block    Path
	position []int32 // in block, from 1, by the cause's ID
}

func (f *Folder) reset() {
	for i := range f.block {
		f.position[f.block[i].Cause.ID] = 0
	}
	f.block = f.block[:0]
}

func (f *Folder) add(s Segment) {
	id := s.Cause.ID
	if id >= len(f.position) {
		f.position = append(f.position, make([]int32, id+1-len(f.position))...)
	}
	if at := f.position[id]; at > 0 {
		f.block[at-1].Duration += s.Duration
		f.block[at-1].Count += s.Count
		return
	}
	f.block = append(f.block, s)
	f.position[id] = int32(len(f.block))
}

// Fold turns runs of p's first n segments into blocks, in place, and returns the shorter path.
// No block is made across any of cuts, which are in order, so Between stays exact from each of them.
func (f *Folder) Fold(p Path, n int, cuts []time.Duration) Path {
	for n < len(p) && p[n].fold == inBlock {
		n++
	}
	out := p[:0]
	for i := 0; i < n; {
		for len(cuts) > 0 && cuts[0] <= p[i].Start {
			cuts = cuts[1:]
		}
		// The run goes on while no cut falls inside it. A segment that a cut falls in stays by itself.
		end := p.unit(i)
		for end < n && (len(cuts) == 0 || p[p.unit(end)-1].End() <= cuts[0]) {
			end = p.unit(end)
		}
		out, i = f.appendBlock(out, p[i:end]), end
	}
	return append(out, p[n:]...)
}

// appendBlock appends run as one block, or as it is if no cause comes twice in it. out may share its memory.
func (f *Folder) appendBlock(out, run Path) Path {
	f.reset()
	for _, s := range run {
		f.add(s)
	}
	if len(f.block) == len(run) {
		return append(out, run...)
	}
	start := run[0].Start
	for i, s := range f.block {
		if s.Start, s.fold = start, inBlock; i == 0 {
			s.fold = opensBlock
		}
		out, start = append(out, s), s.End()
	}
	return out
}
