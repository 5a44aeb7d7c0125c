package snapshot

import (
	"math"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// A Callback is a finalizer or a cleanup that has yet to run.
type Callback struct {
	Func     uint64 // the func value
	Argument uint64 // a finalizer's object, or what is passed to a cleanup
	Type     uint64 // the descriptor of a finalizer's Argument
}

// A Weak is an object to which there are weak pointers, and the handle that they share.
type Weak struct{ Object, Handle uint64 }

// A Sample is an allocation that the heap profiler recorded, and that has not been freed.
type Sample struct {
	Object uint64
	Bucket int
}

// A Bucket is the samples of one size that one stack allocated. Its counts are as of the last collection.
type Bucket struct {
	PCs           []uint64 // a return address for each call, inlined or not
	Size          uint64
	Allocs, Frees uint64

	address uint64
}

const (
	maxProfileDepth   = 2048
	defaultSampleRate = 512 << 10
	// maxRecords ends a list that leads back into itself.
	maxRecords = 1 << 26
)

// readSpecials reads the records that the runtime attaches to objects.
func (s *Snapshot) readSpecials() {
	l := &s.layout.special
	buckets := map[uint64]int{}
	for i, b := range s.Buckets {
		buckets[b.address] = i
	}
	n := 0
	for i := range s.Spans {
		span := &s.Spans[i]
		for at := span.specials; at != 0 && n < maxRecords; n++ {
			special := s.record(at, l.size)
			switch object := span.Base + special.get(l.offset); special.get(l.kind) {
			case 0:
			case l.finalizerKind:
				s.Callbacks = append(s.Callbacks, Callback{s.field(at, l.finalizer), object, s.field(at, l.objectType)})
			case l.cleanupKind:
				s.Callbacks = append(s.Callbacks, Callback{Func: s.field(at, l.cleanup), Argument: s.field(at, l.cleanupArgument)})
			case l.weakKind:
				s.Weak = append(s.Weak, Weak{object, s.field(at, l.handle)})
			case l.profileKind:
				if bucket, ok := buckets[s.field(at, l.bucket)]; ok {
					s.Samples, span.Sampled = append(s.Samples, Sample{object, bucket}), true
				}
			}
			at = special.get(l.next)
		}
	}
}

// readQueues reads the finalizers and cleanups that are due.
func (s *Snapshot) readQueues() {
	finalizers, cleanups := []uint64{s.Word(s.variables.finalizers)}, []uint64{s.Word(s.variables.cleanups)}
	if s.Program.Debug == nil {
		finalizers = s.strayPointers()
		cleanups = finalizers
	}
	s.readQueue(&s.layout.finalizers, finalizers)
	s.readQueue(&s.layout.cleanups, cleanups)
}

// readQueue follows each head for as long as the blocks look like those of a queue.
func (s *Snapshot) readQueue(l *queueLayout, heads []uint64) {
	if l.entries.size == 0 || l.entrySize == 0 {
		return
	}
	seen := map[uint64]bool{0: true}
	for _, block := range heads {
		for ; !seen[block]; block = s.field(block, l.next) {
			seen[block] = true
			callbacks, ok := s.readBlock(l, block)
			if !ok {
				break
			}
			s.Callbacks = append(s.Callbacks, callbacks...)
		}
	}
}

func (s *Snapshot) readBlock(l *queueLayout, block uint64) (callbacks []Callback, ok bool) {
	count := s.field(block, l.count)
	if count > l.entries.size/l.entrySize {
		return nil, false
	}
	// One more than count, since an entry is counted and filled in in either order.
	for i := range min(count+1, l.entries.size/l.entrySize) {
		entry := s.record(block+l.entries.offset+i*l.entrySize, l.entrySize)
		if entry.get(l.fn) == 0 {
			continue
		}
		if _, isCode := s.Functions.Find(s.Word(entry.get(l.fn))); !isCode && s.Program.Debug == nil {
			return nil, false
		}
		callbacks = append(callbacks, Callback{entry.get(l.fn), entry.get(l.argument), entry.get(l.objectType)})
	}
	return callbacks, true
}

func (s *Snapshot) readBuckets() {
	const cycles = 4 // the published counts, and three that await collections
	l := &s.layout.bucket
	if s.SampleRate = int64(s.Word(s.variables.sampleRate)); s.SampleRate <= 0 && s.Program.Debug != nil || l.size == 0 {
		return
	}
	var recent []Bucket
	published := false
	for at := s.Word(s.variables.buckets); at != 0 && len(s.Buckets) < maxRecords/16; {
		header := s.record(at, l.size)
		depth := min(header.get(l.depth), maxProfileDepth)
		counts := s.record(at+l.size+depth*word, cycles*l.cycleSize)
		b := Bucket{PCs: image.Words(s.read(at+l.size, depth*word)), Size: header.get(l.objectSize), address: at}
		for cycle := range uint64(cycles) {
			b.Allocs += counts.get(field{cycle * l.cycleSize, word})
			b.Frees += counts.get(field{cycle*l.cycleSize + l.frees.offset, word})
			if cycle == 0 {
				s.Buckets, published = append(s.Buckets, b), published || b.Allocs > 0
			}
		}
		recent, at = append(recent, b), header.get(l.next)
	}
	if !published { // no collection has run, and the runtime's own profile would do the same
		s.Buckets = recent
	}
}

// Weight returns the number of allocations that one sample of size bytes stands for.
func (s *Snapshot) Weight(size uint64) float64 {
	if s.SampleRate <= 1 || size == 0 {
		return 1
	}
	return 1 / (1 - math.Exp(-float64(size)/float64(s.SampleRate)))
}

// estimateSampleRate stands in for runtime.MemProfileRate, which has no shape to
// be found by. It keeps the default unless the samples rule that out.
func (s *Snapshot) estimateSampleRate() {
	s.SampleRate = 0
	for i := range s.Functions.Len() {
		// The linker switches sampling off in a program that cannot read the profile.
		if name := s.Functions.Func(i).Name(); name == "runtime.MemProfile" || name == "runtime.memProfileInternal" {
			s.SampleRate = defaultSampleRate
		}
	}
	if s.SampleRate == 0 {
		s.Samples, s.Buckets = nil, nil
		return
	}
	explained := func() (bytes float64) {
		for _, sample := range s.Samples {
			size := s.Buckets[sample.Bucket].Size
			bytes += float64(size) * s.Weight(size)
		}
		return bytes / float64(s.Allocated)
	}
	const enough = 50 // samples, for twice the expected number not to be chance
	if share := explained(); share > 2 && len(s.Samples) > enough || share < 0.5 && s.Allocated > 2*enough*defaultSampleRate && len(s.Samples) > 0 {
		for range 20 {
			s.SampleRate = max(int64(min(float64(s.SampleRate)/explained(), 1<<40)), 1)
		}
	}
}

// Allocator returns the stack of a bucket, from the code that asked for the memory. The call at each site is its first.
func (s *Snapshot) Allocator(b Bucket) (sites []*Site) {
	for _, pc := range b.PCs {
		if site := s.SiteAt(pc); site != nil && site.Calls[0].Function != "runtime.goexit" {
			sites = append(sites, site)
		}
	}
	asker := slices.IndexFunc(sites, func(site *Site) bool {
		return !strings.HasPrefix(site.Calls[0].Function, "runtime.") && !strings.HasPrefix(site.Calls[0].Function, "internal/runtime/")
	})
	return sites[max(asker, 0):]
}
