package snapshot

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

const (
	maxThreads = 1 << 17
	// maxSystemFrames is the bytes of a system stack that the runtime's own frames could fill.
	maxSystemFrames = 64 << 10
)

// readThreads gives running goroutines their registers. It tells threads apart
// by their stack pointers, since their IDs differ between PID namespaces.
func (s *Snapshot) readThreads() {
	l := &s.layout.m
	onThread := map[uint64]*Goroutine{}
	for _, g := range s.Goroutines {
		if g.Unsettled || g.State == Syscall {
			onThread[g.Address] = g
		}
	}
	threads := s.image.Threads()
	for m := s.Word(s.variables.threads); m != 0 && len(s.Threads) < maxThreads; m = s.field(m, l.next) {
		s.Threads = append(s.Threads, m)
		g := onThread[s.field(m, l.g)]
		// One that is in a system call has left all its pointers in its goroutine's frames, and one that is idle has none.
		if g != nil && g.State == Syscall || g == nil && s.field(m, l.p) == 0 {
			continue
		}
		system := s.stackOf(s.field(m, l.g0))
		thread, found := s.findThread(threads, s.stackOf(s.field(m, l.signalG)), system, g)
		if !found {
			s.Blind = true
			continue
		}
		words := slices.Clone(thread.Words)
		if sp := thread.SP &^ (word - 1); sp-system.Start < system.Size {
			words = append(words, image.Words(s.Read(sp, min(system.Start+system.Size-sp, maxSystemFrames)))...)
		}
		if g == nil {
			if slices.ContainsFunc(words, s.isTimerCode) {
				s.Loose = append(s.Loose, words...)
			}
			continue
		}
		g.Loose = append(g.Loose, words...)
		// While it reads the clock, in the kernel's code, the runtime notes where it came from.
		if !g.resume(s.field(m, l.vdsoPC), s.field(m, l.vdsoSP), 0) {
			g.Interrupted = g.resume(thread.PC, thread.SP, thread.LR)
		}
	}
}

// isTimerCode reports whether pc is in the code that keeps and fires timers. The scheduler handles nothing else of the program's.
func (s *Snapshot) isTimerCode(pc uint64) bool {
	f, ok := s.Functions.Find(pc)
	return ok && strings.Contains(strings.ToLower(f.Name()), "timer")
}

func (s *Snapshot) stackOf(g uint64) image.Range {
	low := s.field(g, s.layout.g.low)
	return image.Range{Start: low, Size: s.field(g, s.layout.g.high) - low}
}

// findThread returns the registers that a thread has, or had before it took a signal.
func (s *Snapshot) findThread(threads []image.Thread, signals, system image.Range, g *Goroutine) (image.Thread, bool) {
	i := slices.IndexFunc(threads, func(t image.Thread) bool {
		return t.SP-signals.Start < signals.Size || t.SP-system.Start <= system.Size || g != nil && g.low <= t.SP && t.SP <= g.High
	})
	if i < 0 {
		return image.Thread{}, false
	} else if thread := threads[i]; thread.SP-signals.Start < signals.Size {
		return s.beforeSignal(thread, signals)
	}
	return threads[i], true
}

// beforeSignal finds the ucontext that the kernel put at the top of the signal
// stack. It is known by its uc_stack, which has the bounds of that stack.
func (s *Snapshot) beforeSignal(handler image.Thread, signals image.Range) (image.Thread, bool) {
	sp := handler.SP &^ (word - 1)
	w := image.Words(s.Read(sp, min(signals.Start+signals.Size-sp, maxSystemFrames)))
	for i := len(w) - 55; i >= 0; i-- {
		if w[i] != signals.Start || w[i+2] != signals.Size {
			continue
		}
		thread := image.Thread{PC: w[i+19], SP: w[i+18], Words: w[i:]}
		if s.Program.ARM64 {
			thread.LR, thread.SP, thread.PC = w[i+51], w[i+52], w[i+53]
		}
		return thread, true
	}
	return image.Thread{}, false
}
