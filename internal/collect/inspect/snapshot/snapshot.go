package snapshot

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// A Snapshot is a runtime at one instant. It is not safe for concurrent use.
type Snapshot struct {
	*Runtime

	Spans   []Span  // of the heap and the stacks, and then of the globals
	Globals []*Span // the data and bss of each module
	// Pointers has a bit for each word of the spans that were copied, set if it holds a pointer. On a stack that is a live one.
	Pointers Bits
	Slots    uint64 // the number of places for an object in all spans

	Goroutines []*Goroutine // by ID
	// The addresses of the runtime's other g structs, which await reuse, and of its m and p structs.
	Ended, Threads, Processors []uint64
	// Loose are words that may be pointers, in the hands of threads that are between goroutines.
	Loose []uint64
	// Blind says that the registers of a thread which was running Go could not be read.
	Blind bool

	Callbacks  []Callback
	Weak       []Weak
	Samples    []Sample
	Buckets    []Bucket
	SampleRate int64 // the mean bytes between samples; 0 if there are none

	Copied      uint64 // bytes
	Allocated   uint64 // bytes of objects, garbage included
	Live        uint64 // what the last collection marked; 0 if unknown
	StackBytes  uint64
	SinceGC     time.Duration // 0 if unknown
	GOGC        int           // -1 for off, and 0 if unknown
	MemoryLimit int64         // 0 if there is none, or it is unknown

	pages pageTable
	now   int64
	sites map[siteKey]*Site
}

// A Survey is the size of the job, as a running process shows it.
type Survey struct {
	Ranges     []image.Range // that Take would copy
	Bytes      uint64        // in them
	Objects    uint64
	Spans      int
	Goroutines int
}

// Survey says what Take would have to do. It needs no stop.
func (r *Runtime) Survey() (Survey, error) {
	s := &Snapshot{Runtime: r}
	if err := s.readSpans(); err != nil {
		return Survey{}, err
	}
	survey := Survey{Objects: s.Slots, Spans: len(s.Spans), Goroutines: int(r.word(r.variables.goroutines + word))}
	_, survey.Ranges = s.toCopy()
	for _, each := range survey.Ranges {
		survey.Bytes += each.Size
	}
	return survey, nil
}

// Take reads all that can change, and does little else: call it while the
// process is stopped, and then Finish. Objects without pointers are not copied,
// apart from the locks and channels that goroutines wait for.
func (r *Runtime) Take() (*Snapshot, error) {
	s := &Snapshot{Runtime: r, sites: map[siteKey]*Site{}}
	if err := s.readSpans(); err != nil {
		return nil, err
	}
	spans, ranges := s.toCopy()
	copies, err := r.image.Copy(ranges)
	if err != nil {
		return nil, err
	}
	for i, span := range spans {
		span.Data = copies[i]
		s.Copied += ranges[i].Size
	}
	if s.readGoroutines(); len(s.Goroutines) == 0 {
		return nil, errors.New("its runtime has no goroutines: it has not finished starting, or its memory is damaged")
	}
	s.readThreads()
	s.readBuckets()
	s.readSpecials()
	s.readQueues()
	s.readFigures()
	return s, nil
}

func (s *Snapshot) readFigures() {
	v := &s.variables
	s.Processors = s.elements(v.processors)
	if v.live != 0 {
		s.Live = s.word(v.live)
	}
	s.GOGC = max(int(int32(s.word(v.gcPercent))), -1)
	if limit := int64(s.word(v.memoryLimit)); limit != math.MaxInt64 {
		s.MemoryLimit = limit
	}
	lastGC := int64(s.word(v.lastGC))
	if s.now = s.image.Now(); s.now == 0 {
		// A core is at least as late as the latest time in it.
		s.now = max(lastGC, int64(s.word(v.lastPoll)))
		for _, g := range s.Goroutines {
			s.now = max(s.now, g.since)
		}
	} else if lastGC != 0 {
		s.SinceGC = time.Duration(s.now - lastGC)
	}
}

// Finish works out the rest. From here on, the only memory read from the process
// is what never changes: type descriptors and itabs that were made at run time.
func (s *Snapshot) Finish() {
	slices.SortFunc(s.Goroutines, func(a, b *Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	s.findHeapPointers()
	for _, g := range s.Goroutines {
		if g.since != 0 && (g.State == Waiting || g.State == Syscall) {
			g.Waited = time.Duration(max(s.now-g.since, 0))
		}
		s.findStackPointers(g)
	}
	if s.Program.Debug == nil {
		s.countLive()
		s.estimateSampleRate()
	}
}

// Read returns size bytes at address, or nil.
func (s *Snapshot) Read(address, size uint64) []byte {
	if span := s.Find(address); span != nil && span.Data != nil && size <= span.Size-(address-span.Base) {
		return span.Data[address-span.Base:][:size]
	}
	return s.read(address, size)
}

// Word returns the word at address, or 0.
func (s *Snapshot) Word(address uint64) uint64 { return record(s.Read(address, word)).get(firstWord) }

// field reads one field of the struct at address.
func (s *Snapshot) field(address uint64, f field) uint64 {
	if address == 0 || f.size == 0 {
		return 0
	}
	return record(s.Read(address+f.offset, f.size)).get(field{0, f.size})
}
