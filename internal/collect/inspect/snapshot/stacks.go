package snapshot

import "slices"

// A stackScan finds the live pointers on one stack, as the collector does.
type stackScan struct {
	*Snapshot
	g       *Goroutine
	objects []stackObject // by address
	targets []uint64      // pointers into the stack that have yet to be followed
}

type stackObject struct {
	start, size uint64
	mask        []byte // nil if any word may be a pointer
	words       uint64
	live        bool
}

func (s *Snapshot) findStackPointers(g *Goroutine) {
	if g.Stack == nil {
		g.Broken = true
		return
	}
	scan := stackScan{Snapshot: s, g: g, targets: append([]uint64{g.Context, s.field(g.Address, s.layout.g.panics)}, g.Loose...)}
	g.Broken = true
	end := g.SP
	for frame := range s.Frames(g) {
		scan.frame(frame)
		end, g.Broken = frame.FP, !frame.Func.Outermost()
	}
	if g.Broken {
		scan.loosely(end, g.High)
	}
	for d := range s.Defers(g) {
		scan.pointer(d.Address + s.layout.deferred.link.offset)
		scan.pointer(d.FuncAt)
		scan.targets = append(scan.targets, s.Word(d.FuncAt))
	}
	scan.followTargets()
}

func (scan *stackScan) onStack(address uint64) bool {
	return scan.g.SP <= address && address <= scan.g.High-word
}

func (scan *stackScan) pointer(address uint64) {
	if span := scan.g.Stack; scan.onStack(address) && scan.Pointers.Add(span.Bit(address)) {
		if value := span.Word(span.Bit(address)); scan.onStack(value) {
			scan.targets = append(scan.targets, value)
		}
	}
}

func (scan *stackScan) loosely(start, end uint64) {
	for at := max(start, scan.g.SP); at < min(end, scan.g.High); at += word {
		if value := scan.Word(at); scan.onStack(value) || scan.IsObject(value) {
			scan.pointer(at)
		}
	}
}

func (scan *stackScan) frame(f Frame) {
	if f.Doubtful() {
		scan.loosely(f.SP, f.End())
		return
	}
	if f.locals > f.SP { // the frame has been made
		for i := range f.liveLocals.Words {
			if f.liveLocals.Has(i) {
				scan.pointer(f.locals - (f.liveLocals.Words-i)*word)
			}
		}
	}
	for i := range f.liveArguments.Words {
		if f.liveArguments.Has(i) {
			scan.pointer(f.arguments + i*word)
		}
	}
	for _, o := range f.objects {
		object := stackObject{start: f.arguments + uint64(o.Offset), size: o.Size}
		if o.Offset < 0 {
			object.start = f.locals + uint64(o.Offset)
		}
		if o.PointerBytes >= 0 {
			object.words = uint64(o.PointerBytes) / word
			object.mask = scan.read(scan.module.get(scan.layout.module.readOnly)+o.Mask, (object.words+7)/8)
		}
		if object.start >= f.SP {
			scan.objects = append(scan.objects, object)
		}
	}
}

func (scan *stackScan) followTargets() {
	for len(scan.targets) > 0 {
		target := scan.targets[len(scan.targets)-1]
		scan.targets = scan.targets[:len(scan.targets)-1]
		i, found := slices.BinarySearchFunc(scan.objects, target, func(o stackObject, target uint64) int {
			if target < o.start {
				return 1
			} else if target-o.start >= o.size {
				return -1
			}
			return 0
		})
		if !found || scan.objects[i].live {
			continue
		}
		o := &scan.objects[i]
		if o.live = true; o.mask == nil {
			scan.loosely(o.start, o.start+o.size)
			continue
		}
		for n := range o.words {
			if o.mask[n/8]>>(n%8)&1 != 0 {
				scan.pointer(o.start + n*word)
			}
		}
	}
}
