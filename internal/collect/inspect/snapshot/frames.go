package snapshot

import (
	"iter"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
)

// A Site is a place in the code at which frames stand. Equal places share one.
type Site struct {
	Func     program.Func
	Declared stack.Frame    // where Func begins
	PC       uint64         // inside the instruction
	Calls    []program.Call // innermost first
	// Plumbing says that the function belongs to the runtime or to sync, whose variables mean nothing to the program.
	Plumbing bool

	frameSize                 int64
	injected                  bool // the runtime made it look as if it had been called
	unmapped                  bool // its callers may have no stack map for the call, since the collector never stops it
	hasMaps                   bool
	liveLocals, liveArguments program.Bitmap
	objects                   []program.StackObject
	variables                 []program.Local
	knowsVariables            bool
}

type siteKey struct {
	pc          uint64
	interrupted bool
}

// A Frame is a function's part of a stack, with any calls that were inlined into it.
type Frame struct {
	*Site
	SP, FP uint64 // FP is the caller's SP

	locals, arguments uint64 // where the one ends and the other begins
	loose             bool   // it stands where the compiler has not said which words are pointers
}

// SiteAt returns the site of the call that returns to pc, or nil if that is not in Go's code.
func (s *Snapshot) SiteAt(pc uint64) *Site { return s.site(pc, false) }

func (s *Snapshot) site(pc uint64, interrupted bool) *Site {
	key := siteKey{pc, interrupted}
	if site, known := s.sites[key]; known {
		return site
	}
	f, ok := s.Functions.Find(pc)
	if !ok {
		return nil
	}
	site := &Site{Func: f, Declared: f.Declared(), PC: pc, frameSize: f.FrameSize(pc), objects: f.StackObjects()}
	if !interrupted && pc > f.Entry {
		site.PC--
	}
	site.Calls = f.Calls(site.PC)
	site.liveLocals, site.liveArguments, site.hasMaps = f.Live(site.PC)
	name := f.Name()
	site.injected = name == "runtime.asyncPreempt" || name == "runtime.sigpanic" || name == "runtime.debugCallV2"
	site.unmapped = f.Assembly() || strings.HasPrefix(name, "runtime.wb") || strings.HasPrefix(name, "runtime.cgoCheck")
	site.Plumbing = IsPlumbing(name)
	s.sites[key] = site
	return site
}

// IsPlumbing reports whether a function or a global belongs to the runtime or to sync.
func IsPlumbing(name string) bool {
	for _, prefix := range []string{"runtime.", "runtime/internal/", "internal/", "sync.", "sync/atomic."} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// Frames unwinds the goroutine's stack, from the innermost frame. It ends early at one that it cannot read.
func (s *Snapshot) Frames(g *Goroutine) iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		pc, sp, lr, interrupted := g.pc, g.SP, g.lr, g.Interrupted
		loose := g.Unsettled
		var site *Site
		var last siteKey
		for innermost := true; g.Stack != nil && sp < g.High; innermost = false {
			if key := (siteKey{pc, interrupted}); key != last { // a stack that overflowed has millions alike
				site, last = s.site(pc, interrupted), key
			}
			if site == nil || site.frameSize < 0 {
				return
			}
			f := Frame{Site: site, SP: sp, FP: sp + uint64(site.frameSize), loose: loose || interrupted || site.injected}
			if s.Program.ARM64 {
				if lr == 0 || innermost && sp < f.FP {
					lr = s.Word(sp)
				}
				f.locals, f.arguments = f.FP, f.FP+word
			} else {
				lr = s.Word(f.FP)
				f.locals, f.FP = f.FP, f.FP+word
				f.arguments = f.FP
			}
			if f.locals > sp {
				f.locals -= word // the saved frame pointer
			}
			if !yield(f) || site.Func.Outermost() || f.FP == sp && lr == pc {
				return
			}
			// The caller of one of reflect's stubs holds arguments of any type.
			loose, interrupted = site.Func.ArgumentBytes() < 0 || g.Unsettled && site.unmapped, site.injected
			pc, sp, lr = lr, f.FP, 0
			if s.Program.ARM64 && interrupted {
				// The signal handler pushed the link register before it faked the call.
				if next := s.site(pc, true); next != nil && next.frameSize == 0 {
					lr = s.Word(sp)
				}
				sp += 2 * word
			}
		}
	}
}

// Variables returns those that are in the frame at site, apart from those of the runtime and sync.
func (s *Snapshot) Variables(site *Site) []program.Local {
	if site.knowsVariables {
		return site.variables
	}
	site.knowsVariables = true
	var all []program.Local
	if s.Program.Debug != nil {
		all = s.Program.Debug.Locals(site.Func.Entry-s.Bias, site.PC-s.Bias)
	} else {
		all = s.receiverAt(site)
	}
	for _, local := range all {
		if local.Depth < len(site.Calls) && !IsPlumbing(site.CallOf(local).Function) {
			site.variables = append(site.variables, local)
		}
	}
	return site.variables
}

// receiverAt returns the one variable that needs no DWARF: a method's name gives the type of its receiver.
func (s *Snapshot) receiverAt(site *Site) []program.Local {
	t := s.Receiver(site.Func.Name())
	offset, ok := site.Func.FirstArgument()
	if t == nil || t.Kind != gotype.Pointer || !ok || offset/word >= site.liveArguments.Words || !site.liveArguments.Has(offset/word) {
		return nil
	}
	if s.Program.ARM64 {
		offset += word
	}
	return []program.Local{{Name: "receiver", Type: t, Pieces: []program.Piece{{Size: word, Frame: int64(offset)}}}}
}

// CallOf returns the call that a variable belongs to.
func (site *Site) CallOf(local program.Local) program.Call {
	return site.Calls[len(site.Calls)-1-local.Depth]
}

// Doubtful reports whether the compiler has not said which of the frame's words are pointers.
func (f Frame) Doubtful() bool { return f.loose || !f.hasMaps }

// End returns the end of the frame's arguments, which are in its caller's part of the stack.
func (f Frame) End() uint64 { return f.arguments + uint64(max(f.Func.ArgumentBytes(), 0))&^(word-1) }

// Owner returns the function that the frame is for. That is not a wrapper into which it was inlined.
func (site *Site) Owner() stack.Frame {
	for i, call := range slices.Backward(site.Calls) {
		if !call.Wrapper && i < len(site.Calls)-1 {
			return stack.Frame{Function: call.Function, File: call.File}
		} else if !call.Wrapper {
			break
		}
	}
	return site.Declared
}

// AddressOf returns where the word at offset in a variable is, or 0 if it is not in the frame.
func (f Frame) AddressOf(local program.Local, offset uint64) uint64 {
	for _, piece := range local.Pieces {
		if offset >= piece.Offset && offset+word <= piece.Offset+piece.Size {
			return f.FP + uint64(piece.Frame) + offset - piece.Offset
		}
	}
	return 0
}
